"""Routes for a registered payer's session."""
