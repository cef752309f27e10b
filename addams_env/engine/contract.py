"""What the engine asks of a game, and the state that it reads itself.

The engine calls the functions declared here. Each call is bound, while compiling, to the kernel
that the game in hand has marked with `implements`, so the engine never names a game.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numba
import numpy as np
from numba.extending import overload

from addams_env.engine.chance import LUCK_FIELDS
from addams_env.engine.compile import Function, inlined, recipe
from addams_env.engine.events import TRUNCATE, WIN, note

State = Any  # a NumPy record of the game's own type
Rules = Any  # likewise: its settings, and in `at` the offset of each observation field

NOBODY = NONE = -1
WAIT = 0  # every game's first action
PLAYING, WON, TRUNCATED = range(3)

STATE_FIELDS = [
    *LUCK_FIELDS,
    ("cycles", np.int32),
    ("status", np.int8),
    ("winner", np.int8),  # once the status is WON
    ("player", np.int8),  # whose action `act` takes next
]


class Play(NamedTuple):
    """One game as a kernel sees it."""

    state: State
    rules: Rules
    log: Any  # an array of events, or None


@inlined
def win(game: Play, seat: int) -> None:
    game.state.status = WON
    game.state.winner = seat
    note(game.log, WIN, seat, 0, 0)


@inlined
def truncate(game: Play) -> None:
    game.state.status = TRUNCATED
    note(game.log, TRUNCATE, NOBODY, 0, 0)


@inlined
def left_of(game: Play, seat: int, places: int) -> int:
    """The seat up to one lap to the left."""
    players, total = game.rules.players, seat + places
    if players & (players - 1) == 0:  # a power of two, for which this is quicker
        return total & (players - 1)
    return total - players * (total >= players)


@inlined
def places_left(game: Play, viewer: int, seat: int) -> int:
    """How far to the viewer's left a seat is: its number in the viewer's observation."""
    return left_of(game, seat, game.rules.players - viewer)


def deal(game: Play) -> None:
    """Set up a zeroed, freshly seeded state and play to its first decision."""


def act(game: Play, action: int) -> None:
    """Take a legal action of `state.player`, and play to the next decision or the end."""


def is_asked(game: Play, seat: int) -> bool:
    """Whether a seat has a choice to make. `state.player` always has."""
    raise NotImplementedError


def legal_actions(game: Play, seat: int) -> tuple[int, int]:
    """Of a seat that is asked, (first, bits): action `first + n` is legal if bit n is set."""
    raise NotImplementedError


def write_observation(game: Play, viewer: int, out: np.ndarray) -> None:
    """Write what `viewer` knows, setting every value of its observation."""


def write_secrets(game: Play, out: np.ndarray) -> None:
    """Write the fields that a zeroed state row has beyond seat 0's observation."""


def imagine(game: Play, observation: np.ndarray) -> bool:
    """Fill a zeroed, seeded state so that seat 0 sees `observation`, drawing the hidden cards.

    The observation lies in its space but may be nonsense. Return False if its cards don't add up.
    """
    raise NotImplementedError


def is_sound(game: Play) -> bool:
    """Whether a game in progress keeps every invariant that the rules rely on."""
    raise NotImplementedError


def implements(
    declared: Callable[..., Any], state_type: np.dtype
) -> Callable[[Function], Function]:
    """Mark a kernel as one of the functions above, for games whose state is a `state_type`."""

    def register(implementation: Function) -> Function:
        function, options = recipe(implementation)

        @overload(declared, jit_options=options, strict=False)
        def choose(game: Any, *args: Any) -> Any:
            return function if game.types[0] == numba.from_dtype(state_type) else None

        return implementation

    return register
