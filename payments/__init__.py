"""Accounts, requests, the ledger and providers. Serves no HTTP and knows no screens."""
