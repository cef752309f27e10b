"""Errors that several layers of the package raise."""

from addams_env import AddamsError


class NotFiniteError(AddamsError):
    """A network's weights, or its outputs, are infinite or not numbers."""
