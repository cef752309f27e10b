"""A learned value: a small network that estimates how likely a seat is to win in one world.

A position's features are row numbers. The first layer is the sum of those rows, and a second layer
follows; both have a ReLU. No step depends on the processor or on its maths library.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from addams_agents.errors import NotFiniteError
from addams_env import AddamsError
from addams_env.engine.compile import inlined, kernel
from addams_env.engine.compile.vectors import LANES, sum_rows
from addams_env.support.checks import whole_number

FEATURE = np.uint16
MAX_ROWS = np.iinfo(FEATURE).max + 1
MAX_FEATURES = 128  # in one position
_MAX_WEIGHT = 1e4  # so that no sum can overflow
FIRST_LAYER = "rows.weight"
_NAMES = FIRST_LAYER, "hidden.weight", "hidden.bias", "head.weight", "head.bias"


def number_rows(*shapes: tuple[int, ...]) -> tuple[list[ndarray], int]:
    """For each shape a table of row numbers, and how many rows there are in all."""
    ends = np.cumsum([math.prod(shape) for shape in shapes])
    whole_number("the number of rows in a value", ends[-1], 1, MAX_ROWS)
    parts = np.split(np.arange(ends[-1], dtype=FEATURE), ends[:-1])
    return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)], int(ends[-1])


class Value(NamedTuple):
    """The layers, as blocks of LANES columns, and one thread's scratch space."""

    rows: ndarray  # blocks x rows x LANES
    hidden: ndarray  # blocks x first units x LANES, and a last row for the bias
    head: ndarray  # a weight for each second unit, and then the bias
    features: ndarray  # MAX_FEATURES row numbers
    first_units: ndarray  # and then a 1, for the bias
    second_units: ndarray

    @classmethod
    def of(cls, tensors: Mapping[str, ndarray], row_count: int) -> "Value":
        rows, hidden, bias, head, head_bias = _checked(tensors, row_count)
        hidden = np.pad(hidden.T, ((0, -rows.shape[1] % LANES), (0, 0)))
        rows, hidden = in_blocks(rows), in_blocks(np.vstack([hidden, bias]))
        head = np.append(np.pad(head[0], (0, -head.size % LANES)), head_bias)
        return cls(rows, hidden, head, *[np.empty(0)] * 3).for_thread()

    def for_thread(self) -> "Value":
        return self._replace(
            features=np.zeros(MAX_FEATURES, FEATURE),
            first_units=np.ones(len(self.rows) * LANES + 1, np.float32),
            second_units=np.zeros(len(self.hidden) * LANES, np.float32),
        )


def _checked(tensors: Mapping[str, ndarray], row_count: int) -> list[ndarray]:
    layers = [np.asarray(tensors.get(name, ()), np.float32) for name in _NAMES]
    first, second = layers[0].size // row_count, layers[2].size
    shapes = [(row_count, first), (second, first), (second,), (1, second), (1,)]
    for name, layer, shape in zip(_NAMES, layers, shapes, strict=True):
        if layer.shape != shape or not layer.size:
            raise AddamsError(f"layer {name} is missing or has the wrong shape")
        if not (np.abs(layer) < _MAX_WEIGHT).all():
            raise NotFiniteError(f"layer {name} holds values that are too large, or not numbers")
    return layers


def in_blocks(layer: ndarray) -> ndarray:
    padded = np.pad(layer, ((0, 0), (0, -layer.shape[1] % LANES)))
    return np.ascontiguousarray(padded.reshape(len(layer), -1, LANES).swapaxes(0, 1))


@inlined
def put_feature(out: ndarray, at: int, row: int) -> int:
    """Write the next feature, and return the place after it."""
    out[at] = row
    return at + 1


@kernel
def win_probability(value: Value, count: int) -> float:
    """For the first `count` of `value.features`."""
    first, second, zero = value.first_units, value.second_units, np.float32(0)
    for block in range(len(value.rows)):
        sum_rows(first, block * LANES, value.rows[block], value.features[:count])
    for unit in range(len(first) - 1):
        first[unit] = max(first[unit], zero)
    for block in range(len(value.hidden)):
        sum_rows(second, block * LANES, value.hidden[block], first)
    score = value.head[len(second)]
    for unit in range(len(second)):
        score += max(second[unit], zero) * value.head[unit]
    return (1 + score / np.sqrt(1.0 + score * score)) / 2


@inlined
def reward_for(probability: float, players: int) -> float:
    """The reward to expect, with that probability of a win."""
    return (probability * players - 1) / (players - 1)


def probabilities_for(rewards: Any, players: int) -> Any:
    """The probabilities of a win that give those rewards: `reward_for`, backwards."""
    return np.minimum(np.maximum((rewards * (players - 1) + 1) / players, 0), 1)


probability_for = inlined(probabilities_for)  # of one reward, in a kernel
