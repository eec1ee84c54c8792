"""Turns declared flows into screens that fit a phone."""
