"""Screens, translations, and the flows that payers walk."""
