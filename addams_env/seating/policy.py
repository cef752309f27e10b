"""What a policy is, and the one that the environments use when given no opponents."""

import hashlib
import json
from collections.abc import Callable
from typing import Any

import numpy as np

from addams_env.engine.compile import compiled
from addams_env.errors import AddamsError
from addams_env.game import Game
from addams_env.runtime import arrays

# (observations, action masks, rng) -> actions, with one row a decision.
Policy = Callable[[np.ndarray, np.ndarray, np.random.Generator], np.ndarray]


def require_fit(policy: object, game: Game, name: str) -> None:
    """Refuse a policy whose `game` is another game, or has other options that it relies on.

    One that `knows_rules` reads observations by its own game's rules, so it needs the boards too.
    """
    made_for = getattr(policy, "game", None)
    if isinstance(made_for, Game):
        theirs = made_for.fit
        for key, value in game.fit.items():
            is_free = key in game.observed_options
            if is_free and getattr(policy, "knows_rules", False):
                is_free = _has_boards(made_for, game.options[key])
            if theirs.get(key) != value and not is_free:
                raise AddamsError(f"{name} was made for {key} {theirs.get(key)}, not {value}")


def _has_boards(game: Game, option: Any) -> bool:
    """Whether an option's value is one or more of the game's boards."""
    known = {board.digest for board in game.boards}
    given = option if isinstance(option, tuple) else [option]
    return all(getattr(board, "digest", None) in known for board in given)


def policy_rng(*seeds: int) -> np.random.Generator:
    """A policy's generator. It follows from `seeds` one way, so it gives away no deal."""
    digest = hashlib.sha256(json.dumps(["policy", *map(int, seeds)]).encode()).digest()
    return np.random.default_rng(int.from_bytes(digest))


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
