"""One module per part, which attaches it to a gateway process."""
