"""CSV and xlsx files, as people save them."""
