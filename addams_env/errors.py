"""The errors that a user's mistake raises."""


class AddamsError(ValueError):
    """Bad input. The message names the cause, and nothing has changed."""


class IllegalActionError(AddamsError):
    """An action outside the mask."""
