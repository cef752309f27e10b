"""Exact answers for games that are small enough to walk whole. See docs/exact.md."""
