"""Runs any game: many at once in a `Batch`, or one at a `Table`."""
