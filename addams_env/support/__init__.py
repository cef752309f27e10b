"""Plumbing that knows no game: checking what users give us, and writing files safely."""
