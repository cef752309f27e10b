"""Dealing what a set position, or an observation, leaves unstated."""

import numpy as np

from addams_env.engine import chance
from addams_env.engine.compile import kernel
from addams_env.engine.contract import NONE, Play
from addams_env.games.cards import counts
from addams_env.games.cards.invariants import cards_in, count_cards
from addams_env.games.cards.piles import card_at, put_at
from addams_env.games.cards.state import CHOSEN, KINDS


@kernel
def deal_rest(play: Play) -> None:
    state = play.state
    deal_unknown_cards(play, play.rules.deck - count_cards(play, True), state.pile_size)
    has_chosen = play.rules.pickup != CHOSEN and state.player != state.first
    if has_chosen and state.chosen[state.first] == NONE:
        held = counts.kinds_in(state.hand[state.first])
        state.chosen[state.first] = chance.pick(play, held) if held else 0  # a flip


@kernel
def deal_unknown_cards(play: Play, pool: int, depths: np.ndarray) -> None:
    """From a packed count, fill the empty places of each hand, and of each pile to its depth."""
    state = play.state
    for seat in range(play.rules.players):
        for depth in range(depths[seat]):
            if card_at(state, seat, depth) == NONE:
                card, pool = draw_from(play, pool)
                put_at(state, seat, depth, card)
        for _ in range(state.hand_size[seat] - cards_in(state.hand[seat])):
            card, pool = draw_from(play, pool)
            state.hand[seat, card] += 1


@kernel
def draw_from(play: Play, pool: int) -> tuple[int, int]:
    """A random card of a packed count, and the count without it."""
    pick = chance.next_below(play.state, chance.TABLE_STREAM, counts.count_up_to(pool, KINDS - 1))
    card = 0
    for kind in range(KINDS - 1):
        card += pick >= counts.count_up_to(pool, kind)
    return card, pool - counts.one(card)
