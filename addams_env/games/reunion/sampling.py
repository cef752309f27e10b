"""From an observation back to a whole game, with the hidden cards drawn at random."""

import numpy as np

from addams_env.engine.chance import TABLE_STREAM, next_below, shuffle
from addams_env.engine.compile import inlined, kernel
from addams_env.engine.contract import NOBODY, NONE, Play
from addams_env.engine.fields import read_level, read_one_hot
from addams_env.games.reunion.actions import options_of
from addams_env.games.reunion.guests import return_guest
from addams_env.games.reunion.observation import GUESTS_AHEAD
from addams_env.games.reunion.reading import read_choice, read_seats
from addams_env.games.reunion.state import GUESTS


@kernel
def imagine(play: Play, observation: np.ndarray) -> bool:
    state = play.state
    read_choice(play, observation)
    if state.choice == NONE or state.player == NOBODY or state.turn == NOBODY:
        return False
    read_seats(play, observation)
    if not (draw_guest_pile(play, observation) and draw_thing_pile(play, observation)):
        return False
    state.options = options_of(play, state.choice)
    return True


@kernel
def draw_guest_pile(play: Play, observation: np.ndarray) -> bool:
    """Shuffle the pile's public make-up, with the cards that the viewer knows in their places."""
    state, at = play.state, play.rules.at
    if read_level(observation, at.guest_pile, GUESTS) > play.rules.guest_count:
        return False
    for guest in range(GUESTS):
        for _ in range(observation[at.guest_pile + guest]):
            return_guest(state, guest, 0)
    pile, size = state.guest_pile, state.guests_left
    for depth in range(size if play.rules.is_general else min(GUESTS_AHEAD, size)):
        guest = known_guest(play, observation, depth)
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
            other = depth + next_below(state, TABLE_STREAM, size - depth)
            while state.seen_by[other]:
                other = depth + next_below(state, TABLE_STREAM, size - depth)
            pile[depth], pile[other] = pile[other], pile[depth]
    return True


@kernel
def draw_thing_pile(play: Play, observation: np.ndarray) -> bool:
    """The unread cards lie on top of the read ones, in a random order but for those shown."""
    state, rules, at = play.state, play.rules, play.rules.at
    pile = state.thing_pile
    first_read = count = int(np.int64(rules.thing_count))
    for kind in range(rules.thing_kinds):
        state.unread[kind] = observation[at.unread_things + kind]
        if state.unread[kind] > rules.thing_copies[kind]:
            return False
        for _ in range(state.unread[kind]):
            pile[state.things_unread] = kind
            state.things_unread += 1
        for _ in range(rules.thing_copies[kind] - state.unread[kind]):
            first_read -= 1
            pile[first_read] = kind
    shuffle(play, pile, 0, first_read)
    for depth in range(first_read, count):
        kind, source = known_thing(play, observation, depth), depth
        if kind == NONE:
            shuffle(play, pile, depth, count)
            break
        while source < count and pile[source] != kind:
            source += 1
        if source == count:
            return False
        pile[depth], pile[source] = pile[source], pile[depth]
    return True


@inlined
def known_guest(play: Play, observation: np.ndarray, depth: int) -> int:
    at = play.rules.at
    if play.rules.is_general:
        return observation[at.known_guests + depth] - 1
    return read_one_hot(observation, at.next_guests + depth * GUESTS, GUESTS)


@inlined
def known_thing(play: Play, observation: np.ndarray, depth: int) -> int:
    at = play.rules.at
    if play.rules.is_general:
        return observation[at.known_things + depth] - 1
    return read_one_hot(observation, at.next_thing, play.rules.thing_kinds) if depth == 0 else NONE
