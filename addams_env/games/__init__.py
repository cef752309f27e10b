"""The shipped games. Each declares itself as a user's own game would."""
