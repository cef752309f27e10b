"""All that our agents know about each game."""
