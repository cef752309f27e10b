"""From an observation back to the part of a position that it shows."""

import numpy as np

from addams_env.engine.compile import kernel
from addams_env.engine.contract import NOBODY, NONE, Play
from addams_env.engine.fields import read_level, read_one_hot
from addams_env.games.cards.actions import is_asked
from addams_env.games.cards.piles import read_card, read_pile
from addams_env.games.cards.rules import put_on_table
from addams_env.games.cards.state import CARDS, CHOSEN, KINDS, MAX_PLAYERS, MAX_TABLE, SHUFFLED


@kernel
def read_known_cards(play: Play, observation: np.ndarray) -> bool:
    """Copy all that seat 0 sees into a zeroed state. False if it isn't a duel's position."""
    if not read_table(play, observation):
        return False
    read_piles(play, observation)
    read_hands(play, observation)
    read_duel(play, observation)
    return play.state.first != NOBODY and play.state.second != NOBODY


@kernel
def read_table(play: Play, observation: np.ndarray) -> bool:
    state, at = play.state, play.rules.at
    size = read_level(observation, at.table, KINDS)
    if size > MAX_TABLE:
        return False
    for kind in range(KINDS):
        for _ in range(observation[at.table + kind]):
            put_on_table(state, kind)
    if play.rules.pickup != SHUFFLED:
        for index in range(size):
            card = read_card(observation, at.table_order, index, play.rules.is_compact)
            state.table[index] = max(card, 0)
        state.left_over = 2 * read_level(observation, at.left_over, at.pile_size - at.left_over)
    return True


@kernel
def read_piles(play: Play, observation: np.ndarray) -> None:
    state, at = play.state, play.rules.at
    for seat in range(play.rules.players):
        if play.rules.is_compact:
            size = observation[at.pile_size + seat]
            read_pile(observation, at.pile + seat * CARDS, state, seat, size, True)
        else:
            size = read_level(observation, at.pile_size + seat * CARDS, CARDS)
            read_pile(observation, at.pile + seat * CARDS * KINDS, state, seat, size, False)


@kernel
def read_hands(play: Play, observation: np.ndarray) -> None:
    state, at = play.state, play.rules.at
    for seat in range(MAX_PLAYERS):
        state.chosen[seat] = NONE
    if play.rules.hand_size == 0:
        return
    state.chosen[0] = read_one_hot(observation, at.chosen, KINDS)
    for seat in range(play.rules.players):
        state.hand_size[seat] = observation[at.hand_size + seat]
        for kind in range(KINDS):
            known = observation[at.known_hand + seat * KINDS + kind]
            state.known_hand[seat, kind] = known
            state.hand[seat, kind] = observation[at.hand + kind] if seat == 0 else known


@kernel
def read_duel(play: Play, observation: np.ndarray) -> None:
    state, at, players = play.state, play.rules.at, play.rules.players
    state.first = read_one_hot(observation, at.first, players)
    state.second = read_one_hot(observation, at.second, players)
    state.battle = read_one_hot(observation, at.battle, KINDS)
    state.taker = NOBODY
    if play.rules.pickup == CHOSEN:
        state.player = state.taker = read_one_hot(observation, at.taker, players)
    elif is_asked(play, 0):
        state.player = 0
    else:
        state.player = state.second if state.first == 0 else state.first
