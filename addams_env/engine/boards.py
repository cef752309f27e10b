"""A game may have several boards. Each has a record of rules, and a state says which is its own.

The engine calls a game's kernels with `on_board(play)`, so they never see another board's rules.
"""

from typing import Any

import numpy as np

from addams_env.engine.compile import inlined, kernel
from addams_env.engine.compile.intrinsics import neighbour
from addams_env.engine.contract import NONE, Play, find_board


def on_board(play: Play) -> Play:
    """The same game, with the rules of its own board."""
    rules = play.rules
    steps = (np.int64(play.state.board_number) - rules.board_number) * (rules.board_count > 1)
    return Play(play.state, neighbour(rules, steps), play.max_cycles, play.log, play.script)


on_board = kernel(on_board, inline="always")  # Numba can't return records in a tuple


@inlined
def rules_of(play: Play, board: int) -> Any:
    return neighbour(play.rules, board - play.rules.board_number)


@inlined
def read_board(play: Play, observation: np.ndarray) -> bool:
    """Put a state on the board that an observation shows. False if the game has no such board."""
    board = find_board(play, observation)
    play.state.board_number = max(board, 0)
    return board != NONE
