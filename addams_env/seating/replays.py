"""Playing a batch's games again at tables, for the policies that ask for events or text."""

from typing import Any

import numpy as np

from addams_env.game import Game
from addams_env.runtime.table import Table
from addams_env.support.pickling import OwnsArrays


class Replays(OwnsArrays):
    """The actions of a batch's games. A game is played again, with events, only when asked for."""

    def __init__(self, game: Game, size: int) -> None:
        self._game = game
        self._seeds = np.zeros(size, np.uint64)
        self._lengths = np.zeros(size, np.int64)
        self._actions = np.zeros((size, 1), np.min_scalar_type(len(game.action_names)))
        self._tables: dict[int, Table] = {}

    def start(self, games: np.ndarray, seeds: np.ndarray) -> None:
        self._seeds[games], self._lengths[games] = seeds, 0
        for game in games.tolist() if self._tables else ():
            self._tables.pop(game, None)

    def note(self, games: np.ndarray, actions: Any) -> None:
        lengths = self._lengths[games]
        if lengths.max() == self._actions.shape[1]:
            self._actions = np.hstack([self._actions, self._actions])
        self._actions[games, lengths] = actions
        self._lengths[games] = lengths + 1

    def table(self, game: int) -> Table:
        if game not in self._tables:
            self._tables[game] = Table(self._game, events=True)
            self._tables[game].reset(self._seeds[game])
        table = self._tables[game]
        for action in self._actions[game, len(table.actions) : self._lengths[game]].tolist():
            table.step(action)
        return table
