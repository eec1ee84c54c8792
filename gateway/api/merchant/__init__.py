"""Routes for a merchant's API key."""
