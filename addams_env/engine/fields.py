"""Kernels that write and read each encoding of a `Field`. None writes outside its field.

The writers copy from tables, because a loop over a field's bytes would be most of a step's cost.
They are quickest where the width is a constant.
"""

from typing import Any

import numpy as np

from addams_env.engine.compile import inlined
from addams_env.engine.compile.intrinsics import write_block

NONE = -1
_FLAGS_AT_ONCE, _ZEROS_AT_ONCE, _LEVELS_AT_ONCE = 8, 32, 64
_narrow: Any = np.int16  # for places in a row, so that a loop takes eight or more at a time
MAX_WIDTH = np.iinfo(_narrow).max  # of an observation, a state or a mask

# The rows are viewed as int64 only so that they are aligned.
_ZEROS = np.zeros(_ZEROS_AT_ONCE, np.int8)
_ONE_HOTS = np.eye(_FLAGS_AT_ONCE + 1, _FLAGS_AT_ONCE, NONE, np.int8).view(np.int64)
_LEVELS = np.tri(_LEVELS_AT_ONCE + 1, _LEVELS_AT_ONCE, -1, np.int8).view(np.int64)
_SETS = np.arange(2**_FLAGS_AT_ONCE, dtype=np.uint8)[:, None]
_FLAGS = np.unpackbits(_SETS, axis=1, bitorder="little").view(np.int64)


@inlined
def write_zeros(out: np.ndarray, start: int, width: int) -> None:
    """In blocks that may overlap. The C library's way is slow once a batch outgrows the cache."""
    if width <= _ZEROS_AT_ONCE:
        write_block(out, start, width, _ZEROS)
        return
    for at in range(0, width, _ZEROS_AT_ONCE):
        write_block(out, start + min(at, width - _ZEROS_AT_ONCE), _ZEROS_AT_ONCE, _ZEROS)


@inlined
def write_level(out: np.ndarray, start: int, width: int, level: int) -> None:
    if width <= _LEVELS_AT_ONCE:
        write_block(out, start, width, _LEVELS[level])
        return
    for step in range(width):
        out[start + step] = step < level


@inlined
def read_level(row: np.ndarray, start: int, width: int) -> int:
    level = _narrow(0)
    for step in range(width):
        level = _narrow(level + row[start + step])
    return int(np.int64(level))


@inlined
def write_flags(out: np.ndarray, start: int, width: int, bits: int) -> None:
    """A flag for each of the first `width` bits, of which there are 64."""
    blocks, rest = width // _FLAGS_AT_ONCE, width % _FLAGS_AT_ONCE
    for block in range(blocks):
        write_block(out, start + block * _FLAGS_AT_ONCE, _FLAGS_AT_ONCE, _FLAGS[bits & 0xFF])
        bits >>= _FLAGS_AT_ONCE
    write_block(out, start + width - rest, rest, _FLAGS[bits & 0xFF])


@inlined
def read_flags(row: np.ndarray, start: int, width: int) -> int:
    bits = 0
    for member in range(width):
        bits |= row[start + member] << member
    return bits


@inlined
def write_one_hot(out: np.ndarray, start: int, width: int, index: int) -> None:
    """For NONE, all zeros."""
    if width <= _FLAGS_AT_ONCE:
        write_block(out, start, width, _ONE_HOTS[index - NONE])
        return
    write_zeros(out, start, width)
    if index != NONE:
        out[start + index] = 1


@inlined
def read_one_hot(row: np.ndarray, start: int, width: int) -> int:
    """The index that is set, or NONE."""
    place = number = _narrow(0)
    for index in range(width):
        number = _narrow(number + 1)
        place = max(place, _narrow(row[start + index] * number))
    return place + NONE


@inlined
def span_of(mask: np.ndarray) -> tuple[int, int]:
    """The start and stop of the shortest stretch of a mask that holds all its legal actions."""
    number = before_end = stop = _narrow(0)
    for index in range(len(mask)):
        is_legal = mask[index] != 0
        before_end = max(before_end, _narrow(is_legal * _narrow(len(mask) - number)))
        number = _narrow(number + 1)
        stop = max(stop, _narrow(is_legal * number))
    return len(mask) - before_end, int(np.int64(stop))
