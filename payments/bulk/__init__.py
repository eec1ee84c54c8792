"""Many requests from one file: reading it, the preview, and paced sending."""
