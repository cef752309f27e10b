"""`search-v2` for Family Reunion."""
