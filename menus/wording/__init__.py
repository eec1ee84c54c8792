"""What payers read, written once for every channel."""
