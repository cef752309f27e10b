"""The flat action space, and the options that each choice offers."""

from collections.abc import Sequence

import numpy as np

from addams_env.engine import bits
from addams_env.engine.compile import inlined
from addams_env.engine.contract import NONE, Play, State, left_of
from addams_env.engine.layout import SEAT, SQUARE
from addams_env.games.reunion.state import (
    BURY,
    CROWD,
    GUEST_NAMES,
    GUESTS,
    LOSE,
    MAX_PLAYERS,
    MAX_SPACES,
    MOVER_NAMES,
    MOVERS,
    PICK_MOVER,
    PICK_RIVAL,
    PICK_SQUARE,
    SEARCH,
    STEAL,
    THIRTEEN,
)

GUEST, MOVER = "guest", "mover"  # axes of the observation, which actions point at

# An action is its choice's first action plus the number of an option.
MOVE_THIRTEEN, FOOD_INSTEAD = range(2)
DECLINE, FIRST_PAIR = range(2)  # then (owner, guest) pairs, owners counted from the left
OTHERS = MAX_PLAYERS - 1

MOVER_ACTIONS = 1
THIRTEEN_ACTIONS = MOVER_ACTIONS + MOVERS
GUEST_ACTIONS = THIRTEEN_ACTIONS + 2
PAIR_ACTIONS = GUEST_ACTIONS + GUESTS
RIVAL_ACTIONS = PAIR_ACTIONS + FIRST_PAIR + OTHERS * GUESTS
SQUARE_ACTIONS = RIVAL_ACTIONS + OTHERS

_FIRST_ACTIONS = {
    PICK_MOVER: MOVER_ACTIONS,
    THIRTEEN: THIRTEEN_ACTIONS,
    SEARCH: GUEST_ACTIONS,
    LOSE: GUEST_ACTIONS,
    STEAL: PAIR_ACTIONS,
    CROWD: PAIR_ACTIONS,
    BURY: PAIR_ACTIONS,
    PICK_RIVAL: RIVAL_ACTIONS,
    PICK_SQUARE: SQUARE_ACTIONS,
}
FIRST_ACTION = np.array([_FIRST_ACTIONS[choice] for choice in sorted(_FIRST_ACTIONS)])
_EVERYBODY = -1


def targets(board: Sequence[str] | None) -> dict[str, dict[str, int]]:
    """Every action after `wait`, in order, and what it points at. For None, those of any board."""
    movers = {name: {MOVER: mover} for mover, name in enumerate(MOVER_NAMES)}
    guests = {name: {GUEST: guest} for guest, name in enumerate(GUEST_NAMES)}
    others = {f"left_{places}": {SEAT: places} for places in range(1, MAX_PLAYERS)}
    if board is None:
        squares = {str(n): {SQUARE: n} for n in range(MAX_SPACES)}
    else:  # a family member's space points at that mover too
        squares = {f"{n}_{s}": {SQUARE: n} | movers.get(s, {}) for n, s in enumerate(board)}
    return {
        **{f"mover_{name}": mover for name, mover in movers.items()},
        **{name: {} for name in ("move_13", "take_food")},
        **{f"guest_{name}": guest for name, guest in guests.items()},
        "decline": {},
        **{f"{g}_of_{owner}": guests[g] | others[owner] for owner in others for g in guests},
        **{f"race_{name}": rival for name, rival in others.items()},
        **{f"go_to_{name}": square for name, square in squares.items()},
    }


@inlined
def legal_actions(play: Play, seat: int) -> tuple[int, int]:
    return FIRST_ACTION[play.state.choice], play.state.options


@inlined
def needed(state: State, seat: int) -> int:
    """The set of guests that a seat still needs."""
    return state.invitation[seat] & ~state.guests[seat]


@inlined
def split_pair(option: int) -> tuple[int, int]:
    """How many places to the left an option's owner sits, and its guest."""
    return 1 + (option - FIRST_PAIR) // GUESTS, (option - FIRST_PAIR) % GUESTS


@inlined
def options_of(play: Play, choice: int) -> int:
    """The set of options that `choice` offers `state.player`."""
    state, rules, seat = play.state, play.rules, play.state.player
    if choice == THIRTEEN:
        return 1 << MOVE_THIRTEEN if state.food == seat else 1 << MOVE_THIRTEEN | 1 << FOOD_INSTEAD
    if choice == SEARCH:
        available = 0
        for guest in range(GUESTS):
            if state.in_pile[guest] > 0:
                available |= 1 << guest
        return available & needed(state, seat)
    if choice == LOSE:
        return state.guests[seat]
    if choice == STEAL:
        return 1 << DECLINE | pairs(play, _EVERYBODY, needed(state, seat))
    if choice == CROWD:
        return 1 << DECLINE | pairs(play, state.crowd, needed(state, seat))
    if choice == BURY:
        return pairs(play, _EVERYBODY, _EVERYBODY)
    if choice == PICK_RIVAL:
        return bits.below(rules.players - 1)
    if choice == PICK_SQUARE:
        return rules.trap_door_exits
    free_movers = bits.below(MOVERS)
    for other in range(rules.players):
        if state.mover[other] != NONE:
            free_movers = bits.without(free_movers, state.mover[other])
    return free_movers


@inlined
def pairs(play: Play, owners: int, guests: int) -> int:
    """Options for each of the set `guests` that another player in the set `owners` holds."""
    options = 0
    for places in range(1, play.rules.players):
        owner = left_of(play, play.state.player, places)
        held = play.state.guests[owner] & guests if bits.has(owners, owner) else 0
        options |= held << FIRST_PAIR + (places - 1) * GUESTS
    return options
