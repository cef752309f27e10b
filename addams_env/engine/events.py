"""Events: what happened in a step, as data. Rules that run without a log pay nothing for them."""

from typing import Any

import numpy as np

from addams_env.engine.compile import inlined

EVENT = np.dtype(
    [
        ("game", np.int32),  # the game's index in its batch
        ("kind", np.int8),  # an index into Game.event_names
        ("seat", np.int8),
        ("value", np.int8),
        ("detail", np.int8),
        ("seen_by", np.int8),  # bit s is set if seat s sees `value`; the rest is always public
    ],
    align=True,
)
EVERYONE = -1
UNSEEN = -1  # the `value` of an event, for a seat that didn't see it

# Every game's kinds start with these.
COMMON_EVENTS = ("deal", "win", "truncate")
COMMON_SENTENCES = ("{deal_sentence}", "{who} wins!", "The game reaches max_cycles with no winner.")
DEAL, WIN, TRUNCATE = range(len(COMMON_EVENTS))


def witnessed(events: np.ndarray, seat: Any) -> np.ndarray:
    """A copy of some events that holds only what a seat, or a seat for each event, saw."""
    seen = events.take(np.arange(len(events)))  # `copy` would go field by field
    seen["value"][seen["seen_by"] >> seat & 1 == 0] = UNSEEN
    return seen


@inlined
def note(log: Any, kind: int, seat: int, value: int, detail: int) -> None:
    note_secret(log, kind, seat, value, detail, EVERYONE)


@inlined
def note_secret(log: Any, kind: int, seat: int, value: int, detail: int, seen_by: int) -> None:
    """Append an event. Row 0 counts them in its `game` field, on past the end of a full log."""
    if log is not None:
        log[0].game += 1
        if log[0].game < len(log):
            event = log[log[0].game]
            event.kind, event.seat, event.seen_by = kind, seat, seen_by
            event.value, event.detail = value, detail
