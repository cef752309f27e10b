"""What the engine asks of a game's rules, and what it gives them to work with.

The engine calls the functions marked `replaceable`. Each call is bound, while compiling, to the
attribute of that name on the game's class, so the engine never names a game.
An `observation` or `out` is one int8 row, as long as the game's layout.
"""

from typing import Any, NamedTuple

import numpy as np

from addams_env.engine.compile import Function, dispatched, inlined
from addams_env.engine.events import TRUNCATE, WIN, note
from addams_env.engine.fields import NONE, write_zeros

State = Any  # a NumPy record of the game's `state_type`

NOBODY = NONE
WAIT = 0  # every game's first action
PLAYING, WON, TRUNCATED = range(3)
MAX_PLAYERS = 6
STREAMS = 2 + MAX_PLAYERS  # of random numbers; see chance.py

REPLACEABLE: set[str] = set()
CLASSES: dict[str, type] = {}  # each game's class, by the name of its rules' last field


def agent_name(seat: int) -> str:
    """Return the name of the agent in `seat`, such as `player_0`."""
    return f"player_{seat}"


def losers_reward(players: int) -> float:
    """The winner gets 1 and the others share -1."""
    return -1.0 / (players - 1)


def state_type(*fields: tuple[Any, ...]) -> np.dtype:
    """The record that holds one position: the engine's fields, and then the game's own."""
    common = [
        ("seed", np.uint64),
        ("key", np.uint64),  # the seed, mixed
        ("draws", np.uint32, (STREAMS,)),  # numbers taken from each stream
        ("next_number", np.uint32, (STREAMS,)),  # worked out early, so a rule never waits for it
        ("cycles", np.int32),
        ("board_number", np.uint16),  # an index into the game's `boards`, or 0
        ("status", np.int8),
        ("winner", np.int8),  # once the status is WON
        ("player", np.int8),  # whose action `act` takes next
    ]
    return np.dtype([*common, *fields], align=True)


class Play(NamedTuple):
    """One game in progress, as a kernel sees it."""

    state: State
    rules: Any  # a record of `players`, its board's settings, and in `at` each field's offset
    max_cycles: int
    log: Any  # an array of events, or None
    script: Any  # what decides chance in place of the seed, or None; see scripts.py


def class_of(play_type: Any) -> type:
    """While compiling, the class of the game that a `Play` is of."""
    return CLASSES[list(play_type.types[1].fields)[-1]]


def replaceable(default: Function) -> Function:
    """A kernel, taking a `Play` first, that a game's class replaces by defining the same name."""
    REPLACEABLE.add(default.__name__)
    return dispatched(default, class_of)


@replaceable
def deal(play: Play) -> None:
    """Set up a zeroed, freshly seeded state and play to its first decision."""


@replaceable
def deal_rest(play: Play) -> None:
    """In place of `deal`: deal what the game's `position_type` left unstated in a state."""


@replaceable
def act(play: Play, action: int) -> None:
    """Take a legal action of `state.player`, and play to the next decision or the end."""


@replaceable
def is_asked(play: Play, seat: int) -> bool:
    """Whether a seat has a choice to make. `state.player` always has."""
    return seat == play.state.player


@replaceable
def legal_actions(play: Play, seat: int) -> tuple[int, int]:
    """Of a seat that is asked, (first, bits): action `first + n` is legal if bit n is set."""
    raise NotImplementedError


@replaceable
def clear_observation(play: Play, out: np.ndarray) -> None:
    """A game whose `write_observation` sets every value can save this work."""
    write_zeros(out, 0, play.rules.observation_size)


@replaceable
def write_observation(play: Play, viewer: int, out: np.ndarray) -> None:
    """Write what `viewer` knows into a cleared row."""


@replaceable
def write_secrets(play: Play, out: np.ndarray) -> None:
    """Write the fields that a zeroed state row has beyond seat 0's observation."""


@replaceable
def find_board(play: Play, observation: np.ndarray) -> int:
    """Which of the game's boards an observation shows, or NONE if it shows some other."""
    return 0


@replaceable
def imagine(play: Play, observation: np.ndarray) -> bool:
    """Fill a zeroed, seeded state so that seat 0 sees `observation`, drawing the hidden cards.

    The observation lies in its space but may be nonsense. Return False if its cards don't add up.
    """
    return False


@replaceable
def is_sound(play: Play) -> bool:
    """Whether a game in progress keeps every invariant that the rules rely on."""
    return True


@inlined
def win(play: Play, seat: int) -> None:
    play.state.status = WON
    play.state.winner = seat
    note(play.log, WIN, seat, 0, 0)


@inlined
def truncate(play: Play) -> None:
    play.state.status = TRUNCATED
    note(play.log, TRUNCATE, NOBODY, 0, 0)


@inlined
def left_of(play: Play, seat: int, places: int) -> int:
    """The seat up to one lap to the left."""
    players, total = play.rules.players, seat + places
    if players & (players - 1) == 0:  # a power of two, for which this is quicker
        return total & (players - 1)
    return total - players if total >= players else total


@inlined
def places_left(play: Play, viewer: int, seat: int) -> int:
    """How far to the viewer's left a seat is: its number in the viewer's observation."""
    return NOBODY if seat == NOBODY else left_of(play, seat, play.rules.players - viewer)
