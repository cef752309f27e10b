"""Telling from a general observation which of a game's editions it shows."""

import numpy as np

from addams_env.engine.boards import rules_of
from addams_env.engine.compile import kernel
from addams_env.engine.contract import NONE, Play
from addams_env.games.reunion.state import EDITION_SIZE


@kernel
def find_board(play: Play, observation: np.ndarray) -> int:
    """A binary search, in which record n names the board that is n-th in order."""
    if not play.rules.is_general:
        return 0
    shown = observation[play.rules.at.board :]
    low, high = 0, int(np.int64(play.rules.board_count))
    while low < high:
        middle = (low + high) // 2
        number = rules_of(play, middle).board_in_order
        known, at = rules_of(play, number).edition, 0
        while at < EDITION_SIZE and known[at] == shown[at]:
            at += 1
        if at == EDITION_SIZE:
            return number
        low, high = (middle + 1, high) if known[at] < shown[at] else (low, middle)
    return NONE
