"""A seat's perfect recall as one 64-bit number: a running hash of all that it saw and did.

Saved tabular policies are looked up by it, so it must never change. Each function moves on
`recalls[owners[row]]`, row by row.
"""

from typing import Any

import numpy as np
from numpy import ndarray

from addams_env.engine.compile import compiled, inlined
from addams_env.engine.events import UNSEEN
from addams_env.engine.seeds import GOLDEN, mix

RECALL = np.uint64
_FNV_PRIME = np.uint64(0x100000001B3)


def first_recalls(seats: ndarray) -> ndarray:
    return np.asarray(seats).astype(RECALL)


def recall_events(recalls: ndarray, owners: ndarray, events: ndarray) -> None:
    """The events are as each owner witnessed them."""
    parts = [events[name] for name in ("kind", "seat", "value", "detail")]
    compiled(_absorb)(recalls, owners, np.stack(parts, axis=1))


def recall_observations(recalls: ndarray, owners: ndarray, observations: ndarray) -> None:
    compiled(_absorb)(recalls, owners, np.require(observations, np.int8, ["C", "W"]))


def recall_actions(recalls: ndarray, owners: ndarray, actions: ndarray) -> None:
    compiled(_absorb)(recalls, owners, actions.astype("<i2")[:, None].view(np.int8))


def recall_logs(recalls: ndarray, events: ndarray) -> None:
    """`recall_events` for all of games x seats. Each seat takes in only what it saw."""
    compiled(_absorb_logs)(recalls, events)


@inlined
def _with_byte(recall: Any, value: int) -> Any:
    return (recall ^ np.uint64(value & 0xFF)) * _FNV_PRIME


def _absorb(recalls: ndarray, owners: ndarray, values: ndarray) -> None:
    for row in range(len(owners)):
        recall = recalls[owners[row]] + GOLDEN
        for index in range(values.shape[1]):
            recall = _with_byte(recall, values[row, index])
        recalls[owners[row]] = mix(recall)


def _absorb_logs(recalls: ndarray, events: ndarray) -> None:
    for row in range(len(events)):
        event = events[row]
        for seat in range(recalls.shape[1]):
            value = event.value if event.seen_by >> seat & 1 else UNSEEN
            recall = _with_byte(recalls[event.game, seat] + GOLDEN, event.kind)
            recall = _with_byte(_with_byte(recall, event.seat), value)
            recalls[event.game, seat] = mix(_with_byte(recall, event.detail))
