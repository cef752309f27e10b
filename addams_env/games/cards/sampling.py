"""From an observation back to a whole game, with the hidden cards drawn at random."""

import numpy as np

from addams_env.engine import contract
from addams_env.engine.chance import TABLE_STREAM, roll
from addams_env.engine.compile import kernel
from addams_env.engine.contract import NOBODY, NONE, Play, State, implements
from addams_env.engine.fields import read_level, read_one_hot
from addams_env.games.cards import tallies
from addams_env.games.cards.actions import is_asked
from addams_env.games.cards.piles import card_at, put_at, read_pile
from addams_env.games.cards.rules import is_live, put_on_table
from addams_env.games.cards.state import (
    CARDS,
    CHOSEN,
    KINDS,
    MAX_PLAYERS,
    MAX_TABLE,
    SHUFFLED,
    STATE,
)


@implements(contract.imagine, STATE)
@kernel
def imagine(game: Play, observation: np.ndarray) -> bool:
    """Choices are simultaneous, so the viewer answers first and no other choice is guessed."""
    return read_known_cards(game, observation) and draw_hidden_cards(game)


@kernel
def read_known_cards(game: Play, observation: np.ndarray) -> bool:
    """Copy all that seat 0 sees into a zeroed state. False if it isn't a duel's position."""
    if not read_table(game, observation):
        return False
    read_piles(game, observation)
    read_hands(game, observation)
    read_duel(game, observation)
    return game.state.first != NOBODY and game.state.second != NOBODY


@kernel
def read_table(game: Play, observation: np.ndarray) -> bool:
    state, at = game.state, game.rules.at
    size = read_level(observation, at.table, KINDS)
    if size > MAX_TABLE:
        return False
    for kind in range(KINDS):
        for _ in range(observation[at.table + kind]):
            put_on_table(state, kind)
    if game.rules.pickup != SHUFFLED:
        for index in range(size):
            card = read_one_hot(observation, at.table_order + index * KINDS, KINDS)
            state.table[index] = max(card, 0)
        state.left_over = 2 * read_level(observation, at.left_over, at.pile_size - at.left_over)
    return True


@kernel
def read_piles(game: Play, observation: np.ndarray) -> None:
    state, at = game.state, game.rules.at
    for seat in range(game.rules.players):
        size = read_level(observation, at.pile_size + seat * CARDS, CARDS)
        read_pile(observation, at.pile + seat * CARDS * KINDS, state, seat, size)


@kernel
def read_hands(game: Play, observation: np.ndarray) -> None:
    state, at = game.state, game.rules.at
    for seat in range(MAX_PLAYERS):
        state.chosen[seat] = NONE
    if game.rules.hand_size == 0:
        return
    state.chosen[0] = read_one_hot(observation, at.chosen, KINDS)
    for seat in range(game.rules.players):
        state.hand_size[seat] = observation[at.hand_size + seat]
        for kind in range(KINDS):
            known = observation[at.known_hand + seat * KINDS + kind]
            state.known_hand[seat, kind] = known
            state.hand[seat, kind] = observation[at.hand + kind] if seat == 0 else known


@kernel
def read_duel(game: Play, observation: np.ndarray) -> None:
    state, at, players = game.state, game.rules.at, game.rules.players
    state.first = read_one_hot(observation, at.first, players)
    state.second = read_one_hot(observation, at.second, players)
    state.battle = read_one_hot(observation, at.battle, KINDS)
    state.taker = NOBODY
    if game.rules.pickup == CHOSEN:
        state.player = state.taker = read_one_hot(observation, at.taker, players)
    elif is_asked(game, 0):
        state.player = 0
    else:
        state.player = state.second if state.first == 0 else state.first


@kernel
def draw_hidden_cards(game: Play) -> bool:
    """Deal the cards not accounted for to the unseen places, if they fit exactly."""
    state = game.state
    places = state.table_size
    for seat in range(game.rules.players):
        places += state.pile_size[seat] + state.hand_size[seat]
        if cards_in(state.hand[seat]) > state.hand_size[seat]:
            return False
    if places != CARDS:
        return False
    pool = tallies.FULL_DECK - tally(game, False)
    if tallies.is_overdrawn(pool):
        return False
    for seat in range(game.rules.players):
        for depth in range(state.unseen[seat]):
            card, pool = draw_from(game, pool)
            put_at(state, seat, depth, card)
        for _ in range(state.hand_size[seat] - cards_in(state.hand[seat])):
            card, pool = draw_from(game, pool)
            state.hand[seat, card] += 1
    return True


@kernel
def tally(game: Play, with_unseen: bool) -> int:
    """The cards on the table, in hands and in piles."""
    state = game.state
    cards = tally_table(state)
    for seat in range(game.rules.players):
        cards += tallies.read(state.hand[seat])
        for depth in range(0 if with_unseen else state.unseen[seat], state.pile_size[seat]):
            cards += tallies.one(card_at(state, seat, depth))
    return cards


@kernel
def tally_table(state: State) -> int:
    cards = 0
    for index in range(state.table_size):
        cards += tallies.one(state.table[index])
    return cards


@kernel
def draw_from(game: Play, pool: int) -> tuple[int, int]:
    """A random card of a tally, and the tally without it."""
    pick = roll(game.state, TABLE_STREAM, tallies.count_up_to(pool, KINDS - 1))
    card = 0
    for kind in range(KINDS - 1):
        card += pick >= tallies.count_up_to(pool, kind)
    return card, pool - tallies.one(card)


@kernel
def cards_in(hand: np.ndarray) -> int:
    return read_level(hand, 0, KINDS)


@implements(contract.is_sound, STATE)
@kernel
def is_sound(game: Play) -> bool:
    state = game.state
    for seat in range(game.rules.players):
        if not hand_is_sound(game, seat):
            return False
    if tally(game, True) != tallies.FULL_DECK or state.first == state.second:
        return False
    if tally_table(state) != tallies.read(state.on_table):
        return False
    if state.table_size % 2 or state.left_over > state.table_size:
        return False
    if game.rules.pickup == CHOSEN:
        return state.taker != NOBODY and state.table_size > 0
    return is_live(state, state.first) and is_live(state, state.second)


@kernel
def hand_is_sound(game: Play, seat: int) -> bool:
    state = game.state
    for kind in range(KINDS):
        if not 0 <= state.known_hand[seat, kind] <= state.hand[seat, kind]:
            return False
    if state.chosen[seat] != NONE:
        is_duelling = seat == state.first or seat == state.second
        is_held = game.rules.hand_size == 0 or state.hand[seat, state.chosen[seat]] > 0
        if not (is_duelling and is_held):
            return False
    is_full = state.hand_size[seat] == game.rules.hand_size or state.pile_size[seat] == 0
    return is_full and cards_in(state.hand[seat]) == state.hand_size[seat]
