"""Routes for the operator's API key."""
