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
    """The decisions that a policy with memory must make, with one in each row.

    The rows are in the order of their slots. The methods take the number of a `row`, and work only
    inside the policy's `act`.

    Attributes:
        observation: int8, rows x observation size.
        action_mask: int8, rows x actions.
        slot: For each row, a small integer that stays the same all through one player's game.
        is_first: For each row, whether its slot has a new game, so that its memory must be cleared.
    """

    observation: np.ndarray
    action_mask: np.ndarray
    slot: np.ndarray
    is_first: np.ndarray
    _look_up: Callable[[int], tuple[Viewable, bool]] | None
    _referee: Referee
    _games: np.ndarray

    def __len__(self) -> int:
        return len(self.slot)

    @property
    def game(self) -> Game:
        """The `Game` being played. Any starting position is left out, as it may hide cards."""
        game = self._table(0)[0].game
        return game if game.position is None else catalog.game(game, position=None)

    def rulebook(self, row: int = 0) -> str:
        """Return the rules in words, for the options in play and this row's board."""
        return self._table(row)[0].game_on_board.checked_rulebook()

    def board(self, row: int) -> int:
        """Return the index of this row's board, for `game.on_board`."""
        return self._table(row)[0].board

    def seat(self, row: int) -> int:
        """Return this row's seat number, which is how events and text name the player."""
        return self._table(row)[0].player

    def events(self, row: int) -> np.ndarray:
        """Return the events since this player's last decision. An unseen `value` is -1."""
        table, is_first = self._table(row)
        return table.witnessed(table.player, since_deal=is_first)

    def text(self, row: int) -> str:
        """Return those events in words, and then the table as this player sees it."""
        table, is_first = self._table(row)
        return table.text(table.player, since_deal=is_first)

    def view(self, row: int) -> Any:
        """Return the table as this player sees it, without the events."""
        table = self._table(row)[0]
        return table.view(table.player)

    def count_answer(self, is_valid: bool) -> None:
        """Report one answer of a language model, and whether it `is_valid`. Results count these."""
        self._referee.answers += 1
        self._referee.invalid_answers += not is_valid

    def forfeit(self, row: int) -> None:
        """Give up that row's game. `act` must still return a legal action for it."""
        seat = self.seat(row)
        if self._referee.forfeit is None:
            raise AddamsError("the policy forfeits, which only `evaluate` and `tournament` allow")
        self._referee.forfeit(int(self._games[row]), seat)

    def _table(self, row: int) -> tuple[Viewable, bool]:
        if self._look_up is None:
            raise AddamsError("events and text can be read from `turns` only inside act()")
        return self._look_up(whole_number("row", row, 0, len(self) - 1))
