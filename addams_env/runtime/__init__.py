"""Runs any game: many at once in a `Batch`, one at a `Table`, or move by move from a `Node`."""
