"""Ctrl-C can land anywhere. An object that it leaves half changed must ask for `reset()`."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

from addams_env.errors import AddamsError

NEEDS_RESET = "no game is in progress, or the last call was interrupted or failed: call reset()"
BAD_INPUT = ValueError, TypeError  # which is refused before anything changes

Method = TypeVar("Method", bound=Callable[..., Any])


def guarded_step(step: Method) -> Method:
    """Refuses to run while the object's `_needs_reset` is set, and sets it if cut short."""

    @functools.wraps(step)
    def guarded(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        if self._needs_reset:
            raise AddamsError(NEEDS_RESET)
        try:
            return step(self, *args, **kwargs)
        except BaseException as error:
            self._needs_reset = not isinstance(error, BAD_INPUT)
            raise

    return cast(Method, guarded)


def guarded_reset(reset: Method) -> Method:
    """Clears the object's `_needs_reset` on success, and sets it if cut short."""

    @functools.wraps(reset)
    def guarded(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        try:
            result = reset(self, *args, **kwargs)
        except BaseException as error:
            self._needs_reset |= not isinstance(error, BAD_INPUT)
            raise
        self._needs_reset = False
        return result

    return cast(Method, guarded)
