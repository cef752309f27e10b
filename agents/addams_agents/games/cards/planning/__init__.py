"""`search-v2` for the card games."""
