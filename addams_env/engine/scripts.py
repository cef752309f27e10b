"""A script decides a step's first chance events, and learns what the next one could be.

Each function of chance.py `offer`s every equally likely way for its event to fall, and then lets
the script `decide`. Seeded play has None for a script, and all of this compiles to nothing.
"""

from typing import Any, NamedTuple

import numpy as np

from addams_env.engine.compile import inlined

MAX_OUTCOMES = 128
OPEN_EVENT = np.dtype(
    [
        ("reached", np.int32),  # the number of chance events in the step so far
        ("is_open", np.bool_),  # there is such an event
        ("topic", np.int8),
        ("is_too_wide", np.bool_),  # it has an outcome from MAX_OUTCOMES up, or below 0
    ],
    align=True,
)


class Script(NamedTuple):
    outcomes: np.ndarray  # each known to be possible
    # These two start as zeros, and describe the first event that `outcomes` leaves open.
    event: Any
    ways: np.ndarray  # for each outcome


@inlined
def is_scripted(script: Any) -> bool:
    return script is not None


@inlined
def offer(script: Any, outcome: int) -> None:
    if script is None:
        return
    if script.event.reached == len(script.outcomes):
        if 0 <= outcome < MAX_OUTCOMES:
            script.ways[outcome] += 1
        else:
            script.event.is_too_wide = True


@inlined
def decide(script: Any, topic: int, seeded: int) -> int:
    """Past its end the seed decides, only so that the step can finish and be thrown away."""
    if script is None:
        return seeded
    index = script.event.reached
    script.event.reached += 1
    if index == len(script.outcomes):
        script.event.is_open, script.event.topic = True, topic
    return int(script.outcomes[index]) if index < len(script.outcomes) else seeded
