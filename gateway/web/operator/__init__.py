"""The operator console, at /operator/."""
