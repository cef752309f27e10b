"""Small checks on a user's values, and the words for what is wrong with them."""

import difflib
import operator
import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from addams_env.errors import AddamsError

CHOICES = " Choose from: "  # before the last part of a message about an unknown name
_MOST_CHARACTERS_QUOTED = 200
_OF_NUMPY = np.generic, np.ndarray


def quoted(value: object) -> str:
    """A user's value for a message, cut short if it is long."""
    try:
        text = repr(value)
    except (ValueError, RecursionError):  # too many digits, or nested too deeply
        return f"an enormous {type(value).__name__}"
    return text[:_MOST_CHARACTERS_QUOTED] + "..." * (len(text) > _MOST_CHARACTERS_QUOTED)


def without_numpy(value: Any) -> Any:
    """A NumPy scalar or array as Python's own value or list. Anything else is unchanged."""
    return value.tolist() if isinstance(value, _OF_NUMPY) else value


def whole_number(name: str, value: Any, low: int, high: int) -> int:
    """Return `value` as an int, if it is an integer from `low` to `high`."""
    try:
        number = operator.index(value)
    except TypeError:
        number = None
    if number is None or isinstance(value, bool) or not low <= number <= high:
        wanted = f"a whole number from {low:,} to {high:,}"
        raise AddamsError(f"{name} must be {wanted}, not {quoted(value)}")
    return number


def unknown(what: str, value: object, known: Iterable[str]) -> str:
    """A message for a name that isn't among `known`, with the nearest one suggested."""
    names = list(known)
    typed = value[:_MOST_CHARACTERS_QUOTED].lower() if isinstance(value, str) else ""
    nearest = difflib.get_close_matches(typed, names, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return f"unknown {what} {quoted(value)}.{hint}{CHOICES}{', '.join(names)}"


def tidy_name(typed: Any) -> Any:
    """`Card Game`, `TRAP DOOR` or `trap-door` as we spell names. Only text is changed."""
    return "_".join(re.findall(r"[^\W_]+", typed.lower())) if isinstance(typed, str) else typed


def one_of(what: str, value: Any, known: Iterable[str]) -> str:
    """Return `value`, if it is among `known`."""
    names = list(known)
    if not isinstance(value, str) or value not in names:
        raise AddamsError(unknown(what, value, names))
    return value
