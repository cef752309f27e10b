"""What a policy with memory is shown."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from addams_env import catalog
from addams_env.errors import AddamsError
from addams_env.game import Game
from addams_env.runtime.viewable import Viewable
from addams_env.support.checks import whole_number


@dataclass
class Referee:
    """Counts how a model answered for a policy, and hears its forfeits where they are allowed."""

    answers: int = 0
    invalid_answers: int = 0
    forfeit: Callable[[int, int], None] | None = None  # takes the game and the seat


@dataclass(eq=False, repr=False)
class Turns:
    """Decisions to make, one a row. Rows come in the order of their slots."""

    observation: np.ndarray
    action_mask: np.ndarray
    slot: np.ndarray  # the same small integer all through one seat's game
    is_first: np.ndarray  # the slot has a new game, so clear its memory
    _look_up: Callable[[int], tuple[Viewable, bool]] | None
    _referee: Referee
    _games: np.ndarray

    def __len__(self) -> int:
        return len(self.slot)

    @property
    def game(self) -> Game:
        """The `Game` being played, without any starting position: that may hold hidden cards."""
        game = self._table(0)[0].game
        return game if game.position is None else catalog.game(game, position=None)

    def rulebook(self, row: int = 0) -> str:
        """The rules in words, for the options in play and that row's board."""
        return self._table(row)[0].game_on_board.checked_rulebook()

    def board(self, row: int) -> int:
        """The row's index for `game.on_board`."""
        return self._table(row)[0].board

    def seat(self, row: int) -> int:
        """The number by which events and text name this row's own seat."""
        return self._table(row)[0].player

    def events(self, row: int) -> np.ndarray:
        """What the seat has witnessed since its last turn. A `value` that it didn't see is -1."""
        table, is_first = self._table(row)
        return table.witnessed(table.player, since_deal=is_first)

    def text(self, row: int) -> str:
        """Those events in words, and then the table as the seat sees it."""
        table, is_first = self._table(row)
        return table.text(table.player, since_deal=is_first)

    def view(self, row: int) -> Any:
        """The table as the seat sees it, without the events."""
        table = self._table(row)[0]
        return table.view(table.player)

    def count_answer(self, is_valid: bool) -> None:
        """Report that a model answered for the policy. Results count these."""
        self._referee.answers += 1
        self._referee.invalid_answers += not is_valid

    def forfeit(self, row: int) -> None:
        """Give up that row's game. `act` must still return a legal action for it."""
        seat = self.seat(row)
        if self._referee.forfeit is None:
            raise AddamsError("it forfeits, but only `evaluate` and `tournament` can end a game so")
        self._referee.forfeit(int(self._games[row]), seat)

    def _table(self, row: int) -> tuple[Viewable, bool]:
        if self._look_up is None:
            raise AddamsError("these turns are over: ask for events and text inside act()")
        return self._look_up(whole_number("row", row, 0, len(self) - 1))
