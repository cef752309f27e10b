"""How each seat stands in Family Reunion, as a few categories read from the games' states.

The arena's value function adds up one weight for each category. These needn't be complete or
even sensible for the estimate to be unbiased: better ones only remove more noise.
"""

import math

import numpy as np

from addams_agents.games.knowledge import Category
from addams_env import Game
from addams_env.engine.contract import NOBODY, NONE
from addams_env.games.reunion.state import CHOICES, INSTRUCTION_NAMES, INVITED, WRAP

_CARDS_AHEAD = 3


def categories(game: Game, states: np.ndarray) -> list[Category]:
    """They see the next hidden cards, so that a spin is judged by what it will really draw."""
    players, games, rules = game.players, np.arange(len(states)), game.rules
    seats = np.arange(players, dtype=np.int8)[:, None]

    def by_seat(name: str) -> np.ndarray:
        """With the games along the last axis, where NumPy is quickest."""
        return np.ascontiguousarray(states[name][:, :players].T)

    def is_wanted(depth: int) -> Category:
        guest = states["guest_pile"][games, states["guest_top"] + depth & WRAP]
        return needed >> guest & (depth < states["guests_left"]), 2

    turn, rival = states["turn"], states["rival"]
    needed = by_seat("invitation") & ~by_seat("guests")
    missing = np.bitwise_count(needed), INVITED + 1
    progress = _cross(missing, (seats == states["food"], 2))
    wait = (seats - turn) % players, players
    wanted = list(map(is_wanted, range(_CARDS_AHEAD)))
    choice = (seats == states["player"]) * (states["choice"] - NONE), CHOICES + 1
    is_racing = (seats == rival) | (seats == turn) & (rival != NOBODY), 2
    squares, next_thing = by_seat("position"), states["thing_pile"][games, states["thing_top"]]
    square, thing = (squares, int(rules["spaces"][0])), (next_thing, int(rules["thing_kinds"][0]))
    if game.boards:  # their numbers mean nothing from board to board, but what they say does
        square = rules["board"][states["board_number"], squares], len(INSTRUCTION_NAMES)
        thing = rules["thing_effect"][states["board_number"], next_thing], len(INSTRUCTION_NAMES)
    return [
        _cross(progress, wait),
        _cross(progress, choice),
        _cross(progress, *wanted),
        _cross(missing, is_racing, *wanted),
        _cross(wait, wanted[0], missing),
        _cross(missing, square),
        (states["nailed"] >> seats & 1, 2),
        *[_cross(wait, thing)] * bool(thing[1]),
    ]


def _cross(*parts: Category) -> Category:
    """A category for each combination of the parts."""
    combined: np.ndarray = np.zeros((), np.int16)  # the most categories are a few hundred
    for values, count in parts:
        combined = combined * count + values
    return combined, math.prod(count for _, count in parts)
