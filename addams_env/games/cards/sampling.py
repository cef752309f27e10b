"""From an observation back to a whole game, with the hidden cards drawn at random."""

import numpy as np

from addams_env.engine.compile import kernel
from addams_env.engine.contract import Play
from addams_env.games.cards import counts
from addams_env.games.cards.invariants import cards_in, count_cards
from addams_env.games.cards.reading import read_known_cards
from addams_env.games.cards.unstated import deal_unknown_cards


@kernel
def imagine(play: Play, observation: np.ndarray) -> bool:
    """Choices are simultaneous, so the viewer answers first and no other choice is guessed."""
    if not read_known_cards(play, observation):
        return False
    state = play.state
    places = state.table_size
    for seat in range(play.rules.players):
        places += state.pile_size[seat] + state.hand_size[seat]
        if cards_in(state.hand[seat]) > state.hand_size[seat]:
            return False
    if places != play.rules.cards:
        return False
    pool = play.rules.deck - count_cards(play, True)
    if counts.is_overdrawn(pool):
        return False
    deal_unknown_cards(play, pool, state.unseen)
    return True
