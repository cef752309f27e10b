"""From an observation back to a whole game, with the hidden cards drawn at random."""

import numpy as np

from addams_env.engine import bits, contract
from addams_env.engine.chance import TABLE_STREAM, roll, shuffle
from addams_env.engine.compile import kernel
from addams_env.engine.contract import NOBODY, NONE, Play, implements
from addams_env.engine.fields import read_flags, read_level, read_one_hot
from addams_env.games.reunion.actions import options_of
from addams_env.games.reunion.guests import has_won, return_guest, slot_at
from addams_env.games.reunion.observation import GUESTS_AHEAD
from addams_env.games.reunion.state import (
    CHOICES,
    GUESTS,
    INVITED,
    MOVERS,
    PICK_MOVER,
    STATE,
    THIRTEEN,
)


@implements(contract.imagine, STATE)
@kernel
def imagine(game: Play, observation: np.ndarray) -> bool:
    state = game.state
    read_choice(game, observation)
    if state.choice == NONE or state.player == NOBODY or state.turn == NOBODY:
        return False
    read_seats(game, observation)
    if not draw_guest_pile(game, observation):
        return False
    draw_thing_pile(game, observation)
    state.options = options_of(game, state.choice)
    return True


@kernel
def read_choice(game: Play, observation: np.ndarray) -> None:
    state, at, players = game.state, game.rules.at, game.rules.players
    state.choice = read_one_hot(observation, at.choice, CHOICES)
    state.player = read_one_hot(observation, at.asked, players)
    state.turn = read_one_hot(observation, at.turn, players)
    state.used_thing = observation[at.this_spin]
    state.used_trap_door = observation[at.this_spin + 1]
    state.spin_again = observation[at.this_spin + 2]
    state.crowd = read_flags(observation, at.crowd, players)
    state.rival = read_one_hot(observation, at.rival, players)
    stairs = game.rules.race_length - 1
    for side in range(2):
        state.race_steps[side] = read_level(observation, at.race_steps + side * stairs, stairs)


@kernel
def read_seats(game: Play, observation: np.ndarray) -> None:
    state, rules, at = game.state, game.rules, game.rules.at
    state.food = read_one_hot(observation, at.food, rules.players)
    state.nailed = read_flags(observation, at.nailed, rules.players)
    for seat in range(rules.players):
        square = read_one_hot(observation, at.position + seat * rules.spaces, rules.spaces)
        state.position[seat] = max(square, 0)
        state.mover[seat] = read_one_hot(observation, at.mover + seat * MOVERS, MOVERS)
        state.invitation[seat] = read_flags(observation, at.invitation + seat * GUESTS, GUESTS)
        state.guests[seat] = read_flags(observation, at.guests + seat * GUESTS, GUESTS)


@kernel
def draw_guest_pile(game: Play, observation: np.ndarray) -> bool:
    """Shuffle the pile's public make-up, with the cards that the viewer knows in their places."""
    state, at = game.state, game.rules.at
    if read_level(observation, at.guest_pile, GUESTS) > game.rules.guest_count:
        return False
    for guest in range(GUESTS):
        for _ in range(observation[at.guest_pile + guest]):
            return_guest(state, guest, 0)
    pile, size = state.guest_pile, state.guests_left
    for depth in range(min(GUESTS_AHEAD, size)):
        guest = read_one_hot(observation, at.next_guests + depth * GUESTS, GUESTS)
        if guest == NONE:
            continue
        source = 0
        while source < size and (pile[source] != guest or state.seen_by[source]):
            source += 1
        if source == size:
            return False
        pile[depth], pile[source] = pile[source], pile[depth]
        state.seen_by[depth] = 1
    for depth in range(size - 1):  # a shuffle that steps over the known cards
        if not state.seen_by[depth]:
            other = depth + roll(state, TABLE_STREAM, size - depth)
            while state.seen_by[other]:
                other = depth + roll(state, TABLE_STREAM, size - depth)
            pile[depth], pile[other] = pile[other], pile[depth]
    return True


@kernel
def draw_thing_pile(game: Play, observation: np.ndarray) -> None:
    """The unread cards lie on top of the read ones, each part in a random order."""
    state, rules, at = game.state, game.rules, game.rules.at
    pile = state.thing_pile
    first_read = rules.thing_count
    for kind in range(rules.thing_kinds):
        state.unread[kind] = observation[at.unread_things + kind]
        for _ in range(state.unread[kind]):
            pile[state.things_unread] = kind
            state.things_unread += 1
        for _ in range(rules.thing_copies[kind] - state.unread[kind]):
            first_read -= 1
            pile[first_read] = kind
    shuffle(state, pile, 0, first_read)
    known_top = read_one_hot(observation, at.next_thing, rules.thing_kinds)
    if known_top != NONE and first_read == 0:
        source = 0
        while pile[source] != known_top:
            source += 1
        pile[0], pile[source] = pile[source], pile[0]
        first_read = 1
    shuffle(state, pile, first_read, rules.thing_count)


@implements(contract.is_sound, STATE)
@kernel
def is_sound(game: Play) -> bool:
    state = game.state
    if not (guests_add_up(game) and seats_are_sound(game)):
        return False
    if state.choice == NONE or state.options != options_of(game, state.choice):
        return False
    if bits.count(state.options) < (1 if state.choice == PICK_MOVER else 2):
        return False
    if state.rival == NOBODY:
        return state.player == state.turn
    is_racing = state.player == state.turn or state.player == state.rival
    return is_racing and state.rival != state.turn and state.choice == THIRTEEN


@kernel
def guests_add_up(game: Play) -> bool:
    state = game.state
    for guest in range(GUESTS):
        held = in_pile = 0
        for seat in range(game.rules.players):
            held += bits.has(state.guests[seat], guest)
        for depth in range(state.guests_left):
            in_pile += state.guest_pile[slot_at(state, depth)] == guest
        if in_pile != state.in_pile[guest] or in_pile + held != game.rules.guest_copies[guest]:
            return False
    return True


@kernel
def seats_are_sound(game: Play) -> bool:
    state = game.state
    movers = 0
    for seat in range(game.rules.players):
        invited, mover = state.invitation[seat], state.mover[seat]
        if bits.count(invited) != INVITED or state.guests[seat] & ~invited or has_won(state, seat):
            return False
        if not 0 <= state.position[seat] < game.rules.spaces:
            return False
        if mover != NONE:
            if bits.has(movers, mover):
                return False
            movers |= 1 << mover
    if state.choice == PICK_MOVER:
        return state.mover[state.player] == NONE
    return bits.count(movers) == game.rules.players
