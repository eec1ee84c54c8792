"""Pages: the payer app, checkout and the consoles."""
