"""`Scene`: all that a picture is drawn from. It holds nothing that its viewer can't know."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from addams_env.game import Game

REMEMBERED_EVENTS = 160  # enough for the longest duel, with its draws and its pick-up


class Witnessed(NamedTuple):
    """An event as the viewer saw it."""

    kind: str
    seat: int
    value: int | None  # None if it was hidden
    detail: int
    tell: Callable[[], str]  # its sentence, which few events are asked for


class Scene(NamedTuple):
    view: Any  # the game's View
    events: Sequence[Witnessed] = ()  # the latest, oldest first
    captions: Sequence[str] = ()  # who plays each seat, if known

    def caption(self, seat: int) -> str:
        return self.captions[seat] if self.captions else ""


def witness(game: Game, events: np.ndarray, viewer: int | None) -> list[Witnessed]:
    def tell(index: int) -> str:
        return game.describe_event(events[index], viewer)

    return [
        Witnessed(
            game.event_names[kind],
            seat,
            value if viewer is None or seen_by >> viewer & 1 else None,
            detail,
            functools.partial(tell, index),
        )
        for index, (_, kind, seat, value, detail, seen_by) in enumerate(events.tolist())
    ]
