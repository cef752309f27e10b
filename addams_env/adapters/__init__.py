"""One adapter for each standard interface. None knows which game it runs."""
