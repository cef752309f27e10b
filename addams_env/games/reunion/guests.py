"""The rules for Guest cards and the Food: everything that can win the game."""

import numpy as np

from addams_env.engine import bits, contract
from addams_env.engine.compile import inlined
from addams_env.engine.contract import NOBODY, PLAYING, Play, State
from addams_env.engine.events import EVERYONE, note, note_secret
from addams_env.games.reunion import events
from addams_env.games.reunion.actions import needed
from addams_env.games.reunion.state import WRAP


@inlined
def draw_guests(game: Play, seat: int, count: int) -> None:
    """Draw up to `count` cards, keeping those needed and returning the rest to the bottom."""
    state = game.state
    for _ in range(min(count, state.guests_left)):
        seen_by = state.seen_by[state.guest_top] | 1 << seat
        guest = take_top_guest(state)
        is_kept = bits.has(needed(state, seat), guest)
        if is_kept:
            note(game.log, events.KEEP, seat, guest, 0)
        else:
            note_secret(game.log, events.RETURN, seat, guest, 0, seen_by)
        state.guests[seat] |= is_kept << guest
        return_guest(state, guest, seen_by, not is_kept)
        check_for_win(game, seat)
        if state.status != PLAYING:
            return


@inlined
def look_through_pile(game: Play, seat: int) -> None:
    note(game.log, events.SEARCH, seat, 0, 0)
    eight_cards = game.state.seen_by.view(np.int64)
    for index in range(len(eight_cards)):
        eight_cards[index] |= bits.EACH_BYTE << seat


@inlined
def take_from_pile(game: Play, seat: int, guest: int) -> None:
    """Take the topmost copy of a guest, leaving the other cards in their order."""
    state = game.state
    depth, top = 0, state.guest_top
    card, seen_by = state.guest_pile[top], state.seen_by[top]
    while card != guest:  # each card above it moves down one place
        depth += 1
        slot = slot_at(state, depth)
        card, state.guest_pile[slot] = state.guest_pile[slot], card
        seen_by, state.seen_by[slot] = state.seen_by[slot], seen_by
    note(game.log, events.FIND, seat, guest, depth)
    state.guest_pile[top] = guest
    welcome(game, seat, take_top_guest(state))


@inlined
def discard(state: State, owner: int, guest: int) -> None:
    """A lost or buried card goes to the bottom in everyone's sight."""
    state.guests[owner] &= ~(1 << guest)
    return_guest(state, guest, EVERYONE)


@inlined
def steal(game: Play, seat: int, owner: int, guest: int) -> None:
    note(game.log, events.STEAL, seat, guest, owner)
    game.state.guests[owner] &= ~(1 << guest)
    welcome(game, seat, guest)


@inlined
def welcome(game: Play, seat: int, guest: int) -> None:
    game.state.guests[seat] |= 1 << guest
    check_for_win(game, seat)


@inlined
def take_food(game: Play, seat: int) -> None:
    if game.state.food != seat:
        note(game.log, events.FOOD, seat, 0, game.state.food)
        game.state.food = seat
        check_for_win(game, seat)


@inlined
def return_food(game: Play, seat: int) -> None:
    if game.state.food == seat:
        note(game.log, events.RETURN_FOOD, seat, 0, 0)
        game.state.food = NOBODY


@inlined
def has_won(state: State, seat: int) -> bool:
    return (state.food == seat) & (needed(state, seat) == 0)


@inlined
def check_for_win(game: Play, seat: int) -> None:
    if has_won(game.state, seat):
        contract.win(game, seat)


@inlined
def slot_at(state: State, depth: int) -> int:
    return (state.guest_top + depth) & WRAP


@inlined
def take_top_guest(state: State) -> int:
    guest = state.guest_pile[state.guest_top]
    state.guest_top = slot_at(state, 1)
    state.guests_left -= 1
    state.in_pile[guest] -= 1
    return guest


@inlined
def return_guest(state: State, guest: int, seen_by: int, copies: int = 1) -> None:
    """`copies` is 1 or 0. With 0 only a spare slot is written, which saves the caller a branch."""
    bottom = slot_at(state, state.guests_left)
    state.guest_pile[bottom] = guest
    state.seen_by[bottom] = seen_by
    state.guests_left += copies
    state.in_pile[guest] += copies
