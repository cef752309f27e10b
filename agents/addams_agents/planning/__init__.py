"""What every game's `search-v2` is built from. Each game's own search is in games/."""
