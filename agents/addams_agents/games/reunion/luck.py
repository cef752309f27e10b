"""How each seat stands in Family Reunion, as a few categories read from the state's fields.

The arena's value function adds up one weight for each category. These needn't be complete or
even sensible for the estimate to be unbiased: better ones only remove more noise.
"""

import math

import numpy as np

from addams_agents.games.knowledge import Category
from addams_env import Game
from addams_env.games.reunion.state import CHOICES, INVITED

_CARDS_AHEAD = 3


def categories(game: Game, states: np.ndarray) -> list[Category]:
    """They see the next hidden cards, so that a spin is judged by what it will really draw."""
    layout = game.state_layout

    def field(name: str) -> np.ndarray:
        """With the games along the last axis, where NumPy is quickest."""
        block = states[:, layout.slices[name]]
        return block.T.reshape(*layout.fields[name].shape, len(states))

    seats = np.arange(game.players)[:, None]
    needed = np.ascontiguousarray(field("invitation")) - field("guests")
    missing = needed.sum(axis=1, dtype=np.int8), INVITED + 1
    progress = _cross(missing, (field("food"), 2))
    wait = (seats - _index(field("turn"))) % game.players, game.players
    upcoming = np.ascontiguousarray(field("guest_order")[:_CARDS_AHEAD])
    wanted = [((needed * card).sum(axis=1, dtype=np.int8), 2) for card in upcoming]
    choice = field("asked") * (_index(field("choice")) + 1), CHOICES + 1
    is_racing = field("rival") | field("turn") * field("rival").max(axis=0), 2
    square = _index(field("position")), field("position").shape[1]
    found = [
        _cross(progress, wait),
        _cross(progress, choice),
        _cross(progress, *wanted),
        _cross(missing, is_racing, *wanted),
        _cross(wait, wanted[0], missing),
        _cross(missing, square),
        (field("nailed"), 2),
    ]
    if "thing_order" in layout.fields:
        next_thing = field("thing_order")[0]
        found.append(_cross(wait, (_index(next_thing), len(next_thing))))
    return found


def _index(one_hot: np.ndarray) -> np.ndarray:
    """Which place is set along the axis before the games', or 0 for none."""
    return np.einsum("...ig,i->...g", one_hot, np.arange(one_hot.shape[-2], dtype=np.int8))


def _cross(*parts: Category) -> Category:
    """A category for each combination of the parts."""
    combined: np.ndarray = np.zeros((), np.int32)
    for values, count in parts:
        combined = combined * count + values
    return combined, math.prod(count for _, count in parts)
