"""The API reference at /docs."""
