"""Sees each attempt at a provider through to its end, and keeps our books true to theirs."""
