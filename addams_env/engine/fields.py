"""Kernels that write and read each encoding of a `Field`.

The writers copy from tables, because a loop over a field's bytes would be most of a step's cost.
They are quickest where the width is a constant.
"""

import numpy as np

from addams_env.engine.compile import inlined
from addams_env.engine.compile.memory import write_block
from addams_env.engine.contract import NONE

MAX_LEVEL = 64
MAX_FLAGS = 8
MAX_ZEROS = 256
_CLEARED_AT_ONCE = 32

# The rows are viewed as int64 only so that they are aligned.
_ZEROS = np.zeros(MAX_ZEROS, np.int8)
_ONE_HOTS = np.eye(MAX_FLAGS + 1, MAX_FLAGS, NONE, np.int8).view(np.int64)
_LEVELS = np.tri(MAX_LEVEL + 1, MAX_LEVEL, -1, np.int8).view(np.int64)
_SETS = np.arange(2**MAX_FLAGS, dtype=np.uint8)[:, None]
_FLAGS = np.unpackbits(_SETS, axis=1, bitorder="little").view(np.int64)


@inlined
def write_zeros(out: np.ndarray, start: int, width: int) -> None:
    write_block(out, start, width, _ZEROS)


@inlined
def clear_row(out: np.ndarray, width: int) -> None:
    """Zero the start of a row, of a `width` of at least `_CLEARED_AT_ONCE`.

    The C library's way is slow once a batch outgrows the cache.
    """
    for start in range(0, width, _CLEARED_AT_ONCE):
        write_zeros(out, min(start, width - _CLEARED_AT_ONCE), _CLEARED_AT_ONCE)


@inlined
def write_level(out: np.ndarray, start: int, width: int, level: int) -> None:
    write_block(out, start, width, _LEVELS[level])


@inlined
def read_level(row: np.ndarray, start: int, width: int) -> int:
    level = 0
    for step in range(width):
        level += row[start + step]
    return level


@inlined
def write_flags(out: np.ndarray, start: int, width: int, bits: int) -> None:
    write_block(out, start, width, _FLAGS[bits & 2**MAX_FLAGS - 1])


@inlined
def read_flags(row: np.ndarray, start: int, width: int) -> int:
    bits = 0
    for member in range(width):
        bits |= row[start + member] << member
    return bits


@inlined
def write_one_hot(out: np.ndarray, start: int, width: int, index: int) -> None:
    """For NONE, all zeros."""
    write_block(out, start, width, _ONE_HOTS[index - NONE])


@inlined
def read_one_hot(row: np.ndarray, start: int, width: int) -> int:
    """The index that is set, or NONE."""
    place = 0
    for index in range(width):
        place = max(place, row[start + index] * (index + 1))
    return place + NONE
