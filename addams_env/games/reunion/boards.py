"""A game on several editions. It has a record of rules for each, and a state says which is its own.

The engine hands every kernel the first record, so each that it calls begins with `on_board`.
"""

import numpy as np

from addams_env.engine.compile import inlined, kernel
from addams_env.engine.compile.intrinsics import neighbour
from addams_env.engine.contract import NONE, Play
from addams_env.games.reunion.state import EDITION_SIZE


def on_board(play: Play) -> Play:
    """The same game, with the rules of its own board."""
    rules = play.rules
    steps = (np.int64(play.state.board) - rules.board_number) * (rules.board_count > 1)
    return Play(play.state, neighbour(rules, steps), play.max_cycles, play.log, play.script)


on_board = kernel(on_board, inline="always")  # Numba can't return records in a tuple


@inlined
def read_board(play: Play, observation: np.ndarray) -> bool:
    """Put a state on the board that an observation shows. False if the game has no such board."""
    number = find_board(play, observation) if play.rules.is_general else 0
    play.state.board = max(number, 0)
    return number != NONE


@kernel
def find_board(play: Play, observation: np.ndarray) -> int:
    """A binary search, in which record n names the board that is n-th in order."""
    first = neighbour(play.rules, -np.int64(play.rules.board_number))
    shown = observation[first.at.board :]
    low, high = 0, int(np.int64(first.board_count))
    while low < high:
        middle = (low + high) // 2
        number = neighbour(first, middle).board_in_order
        known, at = neighbour(first, number).edition, 0
        while at < EDITION_SIZE and known[at] == shown[at]:
            at += 1
        if at == EDITION_SIZE:
            return number
        low, high = (middle + 1, high) if known[at] < shown[at] else (low, middle)
    return NONE
