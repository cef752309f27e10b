"""Checks on the arrays that users pass in. Compiled code indexes with them unchecked."""

from typing import Any

import numpy as np

from addams_env.engine.compile import compiled
from addams_env.engine.seeds import checked_seed
from addams_env.errors import AddamsError
from addams_env.game import Game

_INT64 = np.dtype(np.int64)
_NO_ROW = -1


def integers(name: str, values: Any, length: int | None) -> np.ndarray:
    """`values` as a plain int64 vector, of `length` if that is given."""
    array = np.asarray(values)
    if array.dtype is _INT64 and array.shape == (length,) and array.flags.carray:
        return array
    if array.dtype.kind not in "iu" and array.size:
        raise AddamsError(f"{name} must be integers, not {array.dtype}")
    if array.ndim != 1 or length not in (None, len(array)):
        expected = "one dimension" if length is None else f"shape ({length},)"
        raise AddamsError(f"{name} must have {expected}, not shape {array.shape}")
    return plain(array, _INT64)


def plain(array: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Contiguous, aligned and writable, since Numba would compile again for any other kind."""
    is_plain = array.dtype == dtype and array.flags.carray
    return array if is_plain else np.array(array, dtype, order="C")


def indices(
    name: str, values: Any, length: int | None, limit: int, marks: np.ndarray | None = None
) -> np.ndarray:
    """Integers from 0 to `limit` - 1. With `limit` zeroed `marks`, repeats are refused."""
    array = integers(name, values, length)
    row = compiled(_first_bad_index)(array, limit, marks)
    if row == _NO_ROW:
        return array
    cause = "is there twice" if 0 <= array[row] < limit else f"is not from 0 to {limit - 1}"
    raise AddamsError(f"{name}: {array[row]} {cause}")


def _first_bad_index(indices: np.ndarray, limit: int, marks: np.ndarray | None) -> int:
    good = 0
    while good < len(indices) and 0 <= indices[good] < limit:
        if marks is not None:
            if marks[indices[good]]:
                break
            marks[indices[good]] = True
        good += 1
    if marks is not None:
        for row in range(good):
            marks[indices[row]] = False
    return _NO_ROW if good == len(indices) else good


def seeds(values: Any, length: int) -> np.ndarray:
    if np.shape(values) != (length,):
        raise AddamsError(f"seeds must have shape ({length},), not {np.shape(values)}")
    if type(values) is np.ndarray and values.dtype.kind in "iu" and (values >= 0).all():
        return plain(values, np.dtype(np.uint64))
    # One at a time, since NumPy would round a list of large and small seeds to floats.
    return np.array([checked_seed(seed) for seed in values], np.uint64)


def int8_rows(name: str, values: Any, width: int, length: int | None = None) -> np.ndarray:
    """Observations or masks as a plain int8 matrix. Floats that hold whole numbers will do."""
    array = np.asarray(values)
    if array.ndim != 2 or array.shape[1] != width or length not in (None, len(array)):
        rows = "games" if length is None else length
        raise AddamsError(f"{name} must have shape ({rows}, {width}), not {array.shape}")
    if array.dtype.kind not in "biuf":
        raise AddamsError(f"{name} must be numbers, not {array.dtype}")
    with np.errstate(invalid="ignore"):
        converted = plain(array, np.dtype(np.int8))
    if array.dtype != np.int8 and not np.array_equal(converted, array):
        raise AddamsError(f"{name} must be the small whole numbers that the game gives")
    return converted


def decisions(game: Game, observations: Any, masks: Any) -> tuple[np.ndarray, np.ndarray]:
    """What a policy was given, as plain int8 matrices."""
    seen = int8_rows("observations", observations, game.observation_layout.size)
    return seen, int8_rows("action_masks", masks, len(game.action_names), len(seen))


def are_in_masks(actions: np.ndarray, masks: np.ndarray) -> np.ndarray:
    """Whether each row's mask allows its action, which may be any integer."""
    return (masks * (actions[:, None] == np.arange(masks.shape[1]))).any(axis=1)
