"""Named fields of a flat int8 array. One table gives its space, offsets, slices and decoder."""

import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from gymnasium.spaces import Box

from addams_env.engine.compile import compiled, inlined
from addams_env.engine.fields import MAX_WIDTH, NONE
from addams_env.errors import AddamsError
from addams_env.support.checks import one_of
from addams_env.support.frozen import Frozen, FrozenDict

MAX_VALUE = np.iinfo(np.int8).max
# Axes that mean the same in every game: the seats from the viewer leftwards, a board's squares, and
# a pile's places from the top. Any other word names the kinds of one thing, such as "guest".
SEAT, SQUARE, PLACE = "seat", "square", "place"


@dataclass(frozen=True)
class Field:
    """One named part of an observation.

    Attributes:
        name: Its key in a `Dict` observation.
        shape: Its shape. If that holds a zero, this game leaves the field out.
        encoding: How its last axis is written: `"one-hot"`, `"thermometer"`, `"flags"`, `"counts"`
            or `"names"`. With names, each value is a label's place counted from 1, or 0 for none.
        meaning: A sentence for the docs.
        labels: The names along its last axis, which `decode` shows.
        high: Its largest value, up to 127. A tuple gives one for each place on the last axis.
        axes: A word for what each axis runs over, such as `"seat"`. Axes that have the same word
            run over the same things. Leave it empty for plain numbers.
    """

    name: str
    shape: tuple[int, ...]
    encoding: Literal["one-hot", "thermometer", "flags", "counts", "names"]
    meaning: str
    labels: Sequence[str] = ()
    high: int | tuple[int, ...] = 1
    axes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if np.max(self.high, initial=0) > MAX_VALUE:
            raise AddamsError(f"field {self.name} holds values up to {MAX_VALUE}, not {self.high}")
        if isinstance(self.axes, str) or len(self.axes) not in (0, len(self.shape)):
            raise AddamsError(f"field {self.name} needs a tuple of axes as long as its shape")

    @property
    def size(self) -> int:
        return math.prod(self.shape)


class Layout(Frozen):
    """Where each field lies in a flat observation. A game has one as `observation_layout`.

    Attributes:
        size: The length of a flat observation.
        fields: Each `Field`, by name and in order.
        slices: Each field's slice of the flat observation, by name.
        high: The largest value at each place.
    """

    def __init__(self, fields: Iterable[Field]) -> None:
        given = list(fields)
        *starts, size = itertools.accumulate((field.size for field in given), initial=0)
        # Left-out fields have an offset too, so that kernels can name them.
        self.offsets = FrozenDict({f.name: at for f, at in zip(given, starts, strict=True)})
        if len(self.offsets) < len(given) or not 0 < size <= MAX_WIDTH:
            raise AddamsError(f"fields need different names, and 1 to {MAX_WIDTH:,} values in all")
        self.fields = FrozenDict({field.name: field for field in given if field.size})
        self.slices = FrozenDict(
            {f.name: slice(at, at + f.size) for f, at in zip(given, starts, strict=True) if f.size}
        )
        self.size: int = size
        highs = [np.broadcast_to(f.high, f.shape).ravel() for f in self.fields.values()]
        self.high = np.frombuffer(np.concatenate(highs).astype(np.int8).tobytes(), np.int8)
        self.freeze()

    def space(self) -> Box:
        """Return the flat int8 `Box`."""
        return Box(np.zeros_like(self.high), self.high.copy(), dtype=np.int8)

    def contains(self, rows: np.ndarray) -> np.ndarray:
        """Return, for each of the int8 `rows`, whether it lies in the space."""
        inside = np.empty(len(rows), np.bool_)
        compiled(_mark_inside)(rows.reshape(len(rows), self.size), self.high, inside)
        return inside

    def read(self, rows: np.ndarray, name: str) -> np.ndarray:
        """Return the field called `name` as numbers.

        `rows` is one flat observation, or an array of them. The result has the same leading axes,
        followed by the field's shape. A thermometer's last axis becomes its level, and a one-hot's
        becomes its index. Names become indices too. An index of -1 means none.
        """
        field = self.fields[one_of("field", name, self.fields)]
        rows = np.asarray(rows)
        if rows.shape[-1:] != (self.size,):
            raise AddamsError(f"expected rows of {self.size} values, not shape {rows.shape}")
        block = rows[..., self.slices[name]].reshape(rows.shape[:-1] + field.shape)
        if field.encoding == "thermometer":
            return block.sum(axis=-1)
        if field.encoding == "one-hot":
            return np.where(block.any(axis=-1), block.argmax(axis=-1), NONE)
        return block.astype(np.int64) - (field.encoding == "names")

    def decode(self, row: np.ndarray) -> dict[str, Any]:
        """Return one flat observation, `row`, as a readable dict of names and numbers."""
        if np.ndim(row) != 1:
            raise AddamsError(f"decode takes one row, not shape {np.shape(row)}; see read()")
        return {name: _readable(f, self.read(row, name)) for name, f in self.fields.items()}


@inlined
def is_in_space(row: np.ndarray, high: np.ndarray) -> bool:
    outside = False
    for index in range(len(row)):
        outside |= (row[index] < 0) | (row[index] > high[index])
    return not outside


def _mark_inside(rows: np.ndarray, high: np.ndarray, inside: np.ndarray) -> None:
    for row in range(len(rows)):
        inside[row] = is_in_space(rows[row], high)


def _readable(field: Field, values: np.ndarray) -> Any:
    keeps_last_axis = field.encoding in ("flags", "counts")
    if values.ndim > keeps_last_axis:
        return [_readable(field, inner) for inner in values]
    if field.encoding in ("one-hot", "names"):
        return None if values == NONE else (field.labels or range(values + 1))[int(values)]
    if not field.labels:
        return values.tolist()
    if field.encoding == "flags":
        return [label for label, flag in zip(field.labels, values, strict=True) if flag]
    return dict(zip(field.labels, values.tolist(), strict=True))
