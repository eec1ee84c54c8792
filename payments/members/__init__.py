"""Bringing an operator's existing members in."""
