"""The merchant console, at /merchant/."""
