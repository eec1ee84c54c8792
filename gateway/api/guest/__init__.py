"""Routes for a guest's session. None of them may reach a wallet."""
