"""A game may have several boards. Each has a record of rules, and a state says which is its own.

The engine calls a game's kernels with `on_board(play)`, so they never see another board's rules.
"""

from typing import Any

import numpy as np

from addams_env.engine.compile import dispatched, inlined, kernel
from addams_env.engine.compile.intrinsics import neighbour
from addams_env.engine.contract import NONE, Play, State, find_board

BOARD = "board", np.uint16  # the field that such a game adds to its state


def _board_in(state: State) -> int:
    return 0


def _put_on(state: State, board: int) -> None:
    pass


class _StateWithBoard:
    @staticmethod
    def _board_in(state: State) -> int:
        return state.board

    @staticmethod
    def _put_on(state: State, board: int) -> None:
        state.board = board


def _class_for(state_type: Any) -> type:
    fields, (name, kind) = state_type.dtype, BOARD
    return _StateWithBoard if name in fields.names and fields[name] == kind else object


dispatched(_board_in, _class_for)
dispatched(_put_on, _class_for)


def on_board(play: Play) -> Play:
    """The same game, with the rules of its own board."""
    rules = play.rules
    steps = (np.int64(_board_in(play.state)) - rules.board_number) * (rules.board_count > 1)
    return Play(play.state, neighbour(rules, steps), play.max_cycles, play.log, play.script)


on_board = kernel(on_board, inline="always")  # Numba can't return records in a tuple


@inlined
def rules_of(play: Play, board: int) -> Any:
    return neighbour(play.rules, board - play.rules.board_number)


@inlined
def set_board(play: Play, board: int) -> None:
    if play.rules.board_count > 1:
        _put_on(play.state, board)


@inlined
def read_board(play: Play, observation: np.ndarray) -> bool:
    """Put a state on the board that an observation shows. False if the game has no such board."""
    board = find_board(play, observation)
    set_board(play, max(board, 0))
    return board != NONE
