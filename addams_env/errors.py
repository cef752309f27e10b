"""The errors that a user's mistake raises."""


class AddamsError(ValueError):
    """Raised for bad input. The message names the cause, and the call has changed nothing."""


class IllegalActionError(AddamsError):
    """Raised for an action that the mask doesn't allow. The message lists the legal ones."""
