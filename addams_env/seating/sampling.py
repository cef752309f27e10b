"""Drawing actions, and the random numbers that policies draw them with."""

import hashlib
import json
from typing import Any

import numpy as np
from numpy import ndarray

from addams_env.engine.compile import compiled
from addams_env.errors import AddamsError

_ROUNDING = 1e-4  # by which given probabilities may miss a sum of 1


def policy_rng(*seeds: int) -> np.random.Generator:
    """A policy's generator. It follows from `seeds` one way, so it gives away no deal."""
    digest = hashlib.sha256(json.dumps(["policy", *map(int, seeds)]).encode()).digest()
    return np.random.default_rng(int.from_bytes(digest))


def checked_probabilities(given: Any, masks: ndarray) -> ndarray:
    """Decisions x actions, with the rounding taken out."""
    given = np.asarray(given, np.float64)
    if given.shape != masks.shape:
        raise AddamsError(f"probabilities must have shape {masks.shape}, not {given.shape}")
    legal = given * masks
    sums = given.sum(axis=1), legal.sum(axis=1)
    if not ((given >= 0).all() and np.allclose(sums, 1, _ROUNDING)):
        raise AddamsError("probabilities must sum to 1 over each row's legal actions")
    return legal / legal.sum(axis=1, keepdims=True)


def sample_actions(probabilities: ndarray, rng: np.random.Generator) -> ndarray:
    """An action for each row of decisions x actions."""
    actions = np.empty(len(probabilities), np.int64)
    compiled(_sample)(probabilities, rng.random(len(actions)), actions)
    return actions


def sample_evenly(masks: ndarray, rng: np.random.Generator) -> ndarray:
    """A legal action for each row of decisions x actions."""
    actions = np.empty(len(masks), np.int64)
    compiled(_sample_evenly)(masks, rng.random(len(masks)), actions)
    return actions


def _sample(probabilities: ndarray, draws: ndarray, actions: ndarray) -> None:
    for row in range(len(actions)):
        remaining, actions[row] = draws[row], 0
        for action in range(probabilities.shape[1]):
            if probabilities[row, action] > 0:
                actions[row] = action
                remaining -= probabilities[row, action]
                if remaining < 0:
                    break


def _sample_evenly(masks: ndarray, draws: ndarray, actions: ndarray) -> None:
    for row in range(len(masks)):
        mask = masks[row]
        legal = np.int32(0)
        for action in range(len(mask)):
            legal = np.int32(legal + (mask[action] != 0))
        skip = int(draws[row] * legal)
        actions[row] = 0
        for action in range(len(mask)):
            skip -= mask[action] != 0
            if skip < 0:
                actions[row] = action
                break
