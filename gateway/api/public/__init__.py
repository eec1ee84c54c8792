"""Routes that need no credential."""
