"""Stochastic gradient descent on the first layer of a `Value`, one example at a time."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from addams_agents.planning.value import FIRST_LAYER, Value, in_blocks, win_probability
from addams_env.engine.compile import kernel
from addams_env.engine.compile.vectors import LANES, sum_rows

_FIRST_VISITS = 100.0  # keeps a row's first steps small


class Descent(NamedTuple):
    feature_count: int
    backwards: ndarray  # the second layer, transposed: blocks x second units x LANES
    visits: ndarray  # of each row, whose steps shrink as it gets more
    first_gradient: ndarray  # of the score, for each unit of a layer
    second_gradient: ndarray

    @classmethod
    def of(cls, tensors: Mapping[str, ndarray], feature_count: int) -> "Descent":
        backwards = in_blocks(tensors["hidden.weight"].astype(np.float32))
        blocks, second_units, _ = backwards.shape
        gradients = np.zeros(blocks * LANES, np.float32), np.zeros(second_units, np.float32)
        visits = np.full(len(tensors[FIRST_LAYER]), _FIRST_VISITS)
        return cls(feature_count, backwards, visits, *gradients)


@kernel
def descend(value: Value, descent: Descent, target: float, rate: float) -> None:
    """Move the probability of a win, for `value.features`, towards `target`."""
    error = target - win_probability(value, descent.feature_count)
    first, second = descent.first_gradient, descent.second_gradient
    for unit in range(len(second)):
        second[unit] = value.head[unit] * (value.second_units[unit] > 0)
    for block in range(len(value.rows)):
        sum_rows(first, block * LANES, descent.backwards[block], second)
    for unit in range(len(first)):
        first[unit] *= value.first_units[unit] > 0
    for index in range(descent.feature_count):
        row = value.features[index]
        descent.visits[row] += 1
        step = np.float32(rate * error / np.sqrt(descent.visits[row]))
        for block in range(len(value.rows)):
            for lane in range(LANES):
                value.rows[block, row, lane] += step * first[block * LANES + lane]
