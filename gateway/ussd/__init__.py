"""Aggregators' dialects and pushed prompts."""
