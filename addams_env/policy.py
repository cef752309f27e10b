"""What a policy is, and the one that the environments use when given no opponents."""

from collections.abc import Callable

import numpy as np

from addams_env.core.compiler import compiled
from addams_env.engine import arrays

# (observations, action masks, rng) -> actions, with one row a decision.
Policy = Callable[[np.ndarray, np.ndarray, np.random.Generator], np.ndarray]


def _pick_evenly(masks: np.ndarray, chances: np.ndarray, actions: np.ndarray) -> None:
    for row in range(len(masks)):
        mask = masks[row]
        legal = np.int32(0)
        for action in range(len(mask)):
            legal = np.int32(legal + (mask[action] != 0))
        skip = int(chances[row] * legal)
        actions[row] = 0
        for action in range(len(mask)):
            skip -= mask[action] != 0
            if skip < 0:
                actions[row] = action
                break


def random_policy(
    observations: np.ndarray, action_masks: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Every legal action is equally likely."""
    masks = arrays.int8_rows("action_masks", action_masks, np.shape(action_masks)[-1])
    actions = np.empty(len(masks), np.int64)
    compiled(_pick_evenly)(masks, rng.random(len(masks)), actions)
    return actions
