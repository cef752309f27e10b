"""The rules for Guest cards and the Food: everything that can win the game."""

import numpy as np

from addams_env.engine import bits, contract
from addams_env.engine.compile import inlined
from addams_env.engine.contract import NOBODY, PLAYING, Play, State, replaceable
from addams_env.engine.events import EVERYONE, note, note_secret
from addams_env.games.reunion import events
from addams_env.games.reunion.actions import needed
from addams_env.games.reunion.state import WRAP

_EACH_BYTE = int.from_bytes(bytes([1] * 8))


@inlined
def draw_guests(play: Play, seat: int, count: int) -> None:
    """Draw up to `count` cards, keeping those needed and returning the rest to the bottom."""
    state = play.state
    for _ in range(min(count, state.guests_left)):
        seen_by = state.seen_by[state.guest_top] | 1 << seat
        guest = take_top_guest(state)
        if bits.has(needed(state, seat), guest):
            note(play.log, events.KEEP, seat, guest, 0)
            welcome(play, seat, guest)
            if state.status != PLAYING:
                return
        else:
            note_secret(play.log, events.RETURN, seat, guest, 0, seen_by)
            return_guest(state, guest, seen_by)


@inlined
def look_through_pile(play: Play, seat: int) -> None:
    note(play.log, events.SEARCH, seat, 0, 0)
    eight_cards = play.state.seen_by.view(np.int64)
    for block in range(len(eight_cards)):
        eight_cards[block] |= _EACH_BYTE << seat


@inlined
def take_from_pile(play: Play, seat: int, guest: int) -> None:
    """Take the topmost copy of a guest, leaving the other cards in their order."""
    state = play.state
    depth, top = 0, state.guest_top
    card, seen_by = state.guest_pile[top], state.seen_by[top]
    while card != guest:  # each card above it moves down one place
        depth += 1
        index = index_at(state, depth)
        card, state.guest_pile[index] = state.guest_pile[index], card
        seen_by, state.seen_by[index] = state.seen_by[index], seen_by
    note(play.log, events.FIND, seat, guest, depth)
    state.guest_pile[top] = guest
    welcome(play, seat, take_top_guest(state))


@inlined
def discard(state: State, owner: int, guest: int) -> None:
    """A lost or buried card goes to the bottom in everyone's sight."""
    state.guests[owner] = bits.without(state.guests[owner], guest)
    return_guest(state, guest, EVERYONE)


@inlined
def steal(play: Play, seat: int, owner: int, guest: int) -> None:
    note(play.log, events.STEAL, seat, guest, owner)
    play.state.guests[owner] = bits.without(play.state.guests[owner], guest)
    welcome(play, seat, guest)


@inlined
def welcome(play: Play, seat: int, guest: int) -> None:
    play.state.guests[seat] |= 1 << guest
    check_for_win(play, seat)


@inlined
def take_food(play: Play, seat: int) -> None:
    if play.state.food != seat:
        note(play.log, events.FOOD, seat, 0, play.state.food)
        play.state.food = seat
        check_for_win(play, seat)


@inlined
def return_food(play: Play, seat: int) -> None:
    if play.state.food == seat:
        note(play.log, events.RETURN_FOOD, seat, 0, 0)
        play.state.food = NOBODY


@replaceable
def has_won(play: Play, seat: int) -> bool:
    return play.state.food == seat and needed(play.state, seat) == 0


@inlined
def check_for_win(play: Play, seat: int) -> None:
    if has_won(play, seat):
        contract.win(play, seat)


@inlined
def index_at(state: State, depth: int) -> int:
    return (state.guest_top + depth) & WRAP


@inlined
def take_top_guest(state: State) -> int:
    guest = state.guest_pile[state.guest_top]
    state.guest_top = index_at(state, 1)
    state.guests_left -= 1
    state.in_pile[guest] -= 1
    return guest


@inlined
def return_guest(state: State, guest: int, seen_by: int) -> None:
    bottom = index_at(state, state.guests_left)
    state.guest_pile[bottom] = guest
    state.seen_by[bottom] = seen_by
    state.guests_left += 1
    state.in_pile[guest] += 1
