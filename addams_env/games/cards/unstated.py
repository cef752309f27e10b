"""Dealing what a set position leaves unstated."""

from addams_env.engine import chance
from addams_env.engine.compile import kernel
from addams_env.engine.contract import NONE, Play
from addams_env.games.cards import counts
from addams_env.games.cards.invariants import cards_in
from addams_env.games.cards.piles import card_at, count_pile, put_at
from addams_env.games.cards.sampling import draw_from
from addams_env.games.cards.state import CHOSEN


@kernel
def deal_rest(play: Play) -> None:
    """The cards that the position doesn't name fill the empty places in its piles and hands."""
    state = play.state
    pool = play.rules.deck - counts.pack(state.on_table)
    for seat in range(play.rules.players):
        pool -= counts.pack(state.hand[seat]) + count_pile(state, seat, 0)
    for seat in range(play.rules.players):
        for depth in range(state.pile_size[seat]):
            if card_at(state, seat, depth) == NONE:
                card, pool = draw_from(play, pool)
                put_at(state, seat, depth, card)
        for _ in range(state.hand_size[seat] - cards_in(state.hand[seat])):
            card, pool = draw_from(play, pool)
            state.hand[seat, card] += 1
    has_chosen = play.rules.pickup != CHOSEN and state.player != state.first
    if has_chosen and state.chosen[state.first] == NONE:
        held = counts.kinds_in(state.hand[state.first])
        state.chosen[state.first] = chance.pick(play, held) if held else 0  # a flip
