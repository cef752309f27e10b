"""What the learned value sees of Family Reunion, for one seat. The choice of features is hand-made.

No feature names a guest, and the other seats share their rows, so what is learned of one holds for
all. Of the Guest pile's order it sees only the cards that seat 0 knows.
"""

import numpy as np

from addams_agents.planning.value import number_rows, put_feature
from addams_env.engine import bits
from addams_env.engine.compile import inlined, kernel
from addams_env.engine.contract import NOBODY, Play, State, places_left
from addams_env.games.reunion.actions import needed
from addams_env.games.reunion.guests import index_at
from addams_env.games.reunion.observation import GUESTS_AHEAD
from addams_env.games.reunion.state import (
    CEMETERY,
    GUESTS,
    INVITED,
    LUCKY_SPIN,
    MAX_PLAYERS,
    MAX_SPACES,
    MOVERS,
    SPACE_NAMES,
)

_ROLES = 2  # another seat, or the viewer
_NEEDS = INVITED + 1
_DRAW_BANDS = 12
_FEW = 3  # counts stop at this
_UNKNOWN, _UNWANTED, _WANTED = range(3)  # a card, to a seat
_FAR = LUCKY_SPIN + 1  # squares or steps
_ALIKE = (
    (_ROLES, _NEEDS, 2, MAX_SPACES),  # here and below, a 2 is whether the seat has the Food
    (_ROLES, MOVERS + 1, MAX_SPACES),
    (_ROLES, _FAR + 1, _FAR + 1),
    (_ROLES, _NEEDS, 2, 2, MAX_PLAYERS),
    (_ROLES, _NEEDS, _FEW + 1, _DRAW_BANDS + 1),
    (_ROLES, _NEEDS, 3**GUESTS_AHEAD),
    (_ROLES, 2, _FAR + 1, _FEW + 1),
    (_ROLES, _NEEDS, 2, len(SPACE_NAMES) + 1),
    (_ROLES, 2, 2, 2),
    (3, _FEW + 2, _FEW + 1, _FEW + 1),
)
_TABLES, ROWS = number_rows(*_ALIKE)
_SQUARE, _MOVER, _RACE, _STANDING, _DRAW, _TOP_CARDS, _ROBBERY, _LANDING, _SPIN, _GUEST = _TABLES
BY_SQUARE = _SQUARE, _MOVER  # their last axis is a square, so they hold for one board alone


def feature_count(players: int) -> int:
    return 5 * players + 2 * (players - 1) + 2 + GUESTS


@kernel
def write_features(play: Play, viewer: int, out: np.ndarray) -> int:
    """Of a game between two spins, or just after a choice. Returns the number of features."""
    at = _write_spin(play, viewer, out, 0)
    for seat in range(play.rules.players):
        at = _write_seat(play, seat, int(seat == viewer), out, at)
        if seat != viewer:
            at = put_feature(out, at, _robbery(play, viewer, seat, 1))
            at = put_feature(out, at, _robbery(play, seat, viewer, 0))
    for guest in range(GUESTS):
        at = put_feature(out, at, _guest(play, viewer, guest))
    return at


@inlined
def _write_spin(play: Play, viewer: int, out: np.ndarray, at: int) -> int:
    """What is left of the spin in hand."""
    state, seat = play.state, play.state.turn
    role, wanted = int(seat == viewer), needed(state, seat)
    space = play.rules.board[state.position[seat]]
    space = CEMETERY if space == state.mover[seat] else space
    to_follow = 1 + space if state.landed else 0
    at = put_feature(
        out, at, _LANDING[role, bits.count(wanted), int(state.food == seat), to_follow]
    )
    can_rob = False
    for other in range(play.rules.players):
        can_rob |= bits.has(state.crowd, other) and state.guests[other] & wanted != 0
    is_spent = state.landed and state.used_thing
    return put_feature(out, at, _SPIN[role, int(can_rob), int(is_spent), int(state.spin_again)])


@inlined
def _write_seat(play: Play, seat: int, role: int, out: np.ndarray, at: int) -> int:
    state, square = play.state, play.state.position[seat]
    wanted, food = needed(state, seat), int(state.food == seat)
    need, nailed = bits.count(wanted), int(bits.has(state.nailed, seat))
    at = put_feature(out, at, _SQUARE[role, need, food, square])
    at = put_feature(out, at, _STANDING[role, need, food, nailed, _turns_to_wait(play, seat)])
    if state.rival != NOBODY and (seat == state.rival or seat == state.turn):
        side, length = int(seat == state.rival), play.rules.race_length
        own, other = length - state.race_steps[side], length - state.race_steps[1 - side]
        at = put_feature(out, at, _RACE[role, min(own, _FAR), min(other, _FAR)])
    else:
        at = put_feature(out, at, _MOVER[role, state.mover[seat] + 1, square])
    copies = missing = 0
    for guest in range(GUESTS):
        copies += bits.has(wanted, guest) * state.in_pile[guest]
        missing += bits.has(wanted, guest) & (state.in_pile[guest] == 0)
    band = (copies * _DRAW_BANDS + state.guests_left // 2) // max(state.guests_left, 1)
    at = put_feature(out, at, _DRAW[role, need, min(missing, _FEW), band])
    return put_feature(out, at, _TOP_CARDS[role, need, _top_cards(state, wanted)])


@inlined
def _turns_to_wait(play: Play, seat: int) -> int:
    state = play.state
    if state.rival != NOBODY and (seat == state.rival or seat == state.turn):
        return int(seat == state.player)
    places = places_left(play, state.turn, seat)
    return places if state.spin_again else (places or play.rules.players) - 1


@inlined
def _top_cards(state: State, wanted: int) -> int:
    pattern = 0
    for depth in range(GUESTS_AHEAD):
        ring_index, card = index_at(state, depth), _UNKNOWN
        if depth < state.guests_left and bits.has(state.seen_by[ring_index], 0):
            card = _WANTED if bits.has(wanted, state.guest_pile[ring_index]) else _UNWANTED
        pattern = 3 * pattern + card
    return pattern


@inlined
def _robbery(play: Play, robber: int, owner: int, role: int) -> int:
    """How far one seat is from landing on another, and what it would find there."""
    state = play.state
    steps = state.position[owner] - state.position[robber]
    steps += play.rules.spaces * (steps < 0)
    loot = min(bits.count(state.guests[owner] & needed(state, robber)), _FEW)
    is_sooner = _turns_to_wait(play, robber) < _turns_to_wait(play, owner)
    return _ROBBERY[role, int(is_sooner), min(steps, _FAR), loot]


@inlined
def _guest(play: Play, viewer: int, guest: int) -> int:
    state, wanting, holding = play.state, 0, 0
    for seat in range(play.rules.players):
        wanting += (seat != viewer) & bits.has(needed(state, seat), guest)
        holding += (seat != viewer) & bits.has(state.guests[seat], guest)
    own = int(bits.has(state.invitation[viewer], guest)) + bits.has(state.guests[viewer], guest)
    copies = min(state.in_pile[guest], _FEW + 1)
    return _GUEST[own, copies, min(wanting, _FEW), min(holding, _FEW)]
