"""The flows that callers walk."""
