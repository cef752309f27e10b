"""From an observation back to a whole game, with the hidden cards drawn at random."""

import numpy as np

from addams_env.engine.chance import TABLE_STREAM, next_below
from addams_env.engine.compile import kernel
from addams_env.engine.contract import Play
from addams_env.games.cards import counts
from addams_env.games.cards.invariants import cards_in, count_cards
from addams_env.games.cards.piles import put_at
from addams_env.games.cards.reading import read_known_cards
from addams_env.games.cards.state import KINDS


@kernel
def imagine(play: Play, observation: np.ndarray) -> bool:
    """Choices are simultaneous, so the viewer answers first and no other choice is guessed."""
    return read_known_cards(play, observation) and draw_hidden_cards(play)


@kernel
def draw_hidden_cards(play: Play) -> bool:
    """Deal the cards not accounted for to the unseen places, if they fit exactly."""
    state = play.state
    places = state.table_size
    for seat in range(play.rules.players):
        places += state.pile_size[seat] + state.hand_size[seat]
        if cards_in(state.hand[seat]) > state.hand_size[seat]:
            return False
    if places != play.rules.cards:
        return False
    pool = play.rules.deck - count_cards(play, False)
    if counts.is_overdrawn(pool):
        return False
    for seat in range(play.rules.players):
        for depth in range(state.unseen[seat]):
            card, pool = draw_from(play, pool)
            put_at(state, seat, depth, card)
        for _ in range(state.hand_size[seat] - cards_in(state.hand[seat])):
            card, pool = draw_from(play, pool)
            state.hand[seat, card] += 1
    return True


@kernel
def draw_from(play: Play, pool: int) -> tuple[int, int]:
    """A random card of a packed count, and the count without it."""
    pick = next_below(play.state, TABLE_STREAM, counts.count_up_to(pool, KINDS - 1))
    card = 0
    for kind in range(KINDS - 1):
        card += pick >= counts.count_up_to(pool, kind)
    return card, pool - counts.one(card)
