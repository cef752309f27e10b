"""Dealing what a set position leaves unstated."""

import numpy as np

from addams_env.engine import bits, chance
from addams_env.engine.compile import kernel
from addams_env.engine.contract import NONE, Play
from addams_env.games.reunion.actions import options_of
from addams_env.games.reunion.state import PICK_MOVER


@kernel
def deal_rest(play: Play) -> None:
    """Deal the Invitations, movers and cards that the position doesn't name."""
    state, rules = play.state, play.rules
    deal_invitations(play)
    for seat in range(state.player if state.choice == PICK_MOVER else rules.players):
        if state.mover[seat] == NONE:
            state.mover[seat] = chance.pick(play, options_of(play, PICK_MOVER))
    shuffle_marked(play, state.guest_pile, state.guests_left)
    shuffle_marked(play, state.thing_pile, rules.thing_count)
    for depth in range(state.things_unread):
        state.unread[state.thing_pile[depth]] += 1
    if state.choice != NONE:
        state.options = options_of(play, state.choice)


@kernel
def deal_invitations(play: Play) -> None:
    state, rules = play.state, play.rules
    undealt = bits.below(rules.invitation_count)
    for seat in range(rules.players):
        for card in range(rules.invitation_count):
            if bits.has(undealt, card) and rules.invitations[card] == state.invitation[seat]:
                undealt = bits.without(undealt, card)
                break
    for seat in range(rules.players):
        if not state.invitation[seat]:
            card = chance.pick(play, undealt)
            undealt = bits.without(undealt, card)
            state.invitation[seat] = rules.invitations[card]


@kernel
def shuffle_marked(play: Play, pile: np.ndarray, size: int) -> None:
    """Shuffle the cards that are marked as ~kind among their own places, and unmark them."""
    marked = 0
    for place in range(size):
        marked |= (pile[place] < 0) << place
    while marked:
        place, other = bits.lowest(marked), chance.pick(play, marked)
        card, pile[other] = ~pile[other], pile[place]
        pile[place], marked = card, bits.without_lowest(marked)
