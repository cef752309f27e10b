"""`Viewable`: all that a seat is shown of one game, be it a `Table` or a `Node`."""

import abc
from collections.abc import Iterator
from typing import Any

import numpy as np

from addams_env.engine.events import EVENT, witnessed
from addams_env.game import Game
from addams_env.support.checks import whole_number

Happening = tuple[int | None, np.ndarray]  # who acted, or None for the deal, and what followed


class Viewable(abc.ABC):
    player: Any  # the seat to act

    @property
    @abc.abstractmethod
    def game(self) -> Game: ...

    @abc.abstractmethod
    def observe(self, seat: int) -> tuple[np.ndarray, np.ndarray]: ...

    @abc.abstractmethod
    def _dealt_states(self) -> np.ndarray:
        """An array of one state. It raises if there is nothing to see yet."""

    @abc.abstractmethod
    def _latest_first(self) -> Iterator[Happening]: ...

    @property
    def board(self) -> int:
        """This game's board, as an index into `game.boards`."""
        return int(self._dealt_states()["board_number"][0]) if self.game.boards else 0

    @property
    def game_on_board(self) -> Game:
        """The `Game` with only the board that is being played on."""
        return self.game.on_board(self.board)

    def view(self, viewer: int | None) -> Any:
        """Return what the seat `viewer` sees, or everything for None. Its str() is text."""
        viewer = None if viewer is None else self._checked_seat(viewer)
        return self.game.view(self._dealt_states()[0], viewer)

    def witnessed(self, viewer: int | None, *, since_deal: bool = False) -> np.ndarray:
        """Return the events since the seat `viewer` last chose. An unseen `value` is -1.

        For None, they are the events of the last step. `since_deal` gives the whole game's.
        """
        viewer = None if viewer is None else self._checked_seat(viewer)
        pieces: list[bytes] = []  # NumPy would join records field by field
        for actor, events in self._latest_first():
            pieces.append(events.tobytes())
            if not since_deal and (len(events) if viewer is None else actor == viewer):
                break
        events = np.frombuffer(bytearray().join(pieces[::-1]), EVENT)
        return events if viewer is None else witnessed(events, viewer)

    def news(self, viewer: int | None, *, since_deal: bool = False) -> list[str]:
        """Return the events of `witnessed(viewer, since_deal=...)`, as a sentence for each."""
        events = self.witnessed(viewer, since_deal=since_deal)
        game = self.game_on_board if len(events) else self.game
        return [game.describe_event(event, viewer) for event in events]

    def text(self, viewer: int | None, *, since_deal: bool = False) -> str:
        """Return `news(viewer, since_deal=...)` and then the view, as one text."""
        news = self.news(viewer, since_deal=since_deal)
        return "\n".join([*news, "", str(self.view(viewer))]).strip()

    def _checked_seat(self, seat: Any) -> int:
        self._dealt_states()
        return whole_number("seat", seat, 0, self.game.players - 1)
