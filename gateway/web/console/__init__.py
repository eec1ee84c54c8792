"""What the merchant and operator consoles share, with the templates and styles of both."""
