"""What is true of every position, and counting the cards in one."""

import numpy as np

from addams_env.engine.compile import kernel
from addams_env.engine.contract import NOBODY, NONE, Play, State
from addams_env.engine.fields import read_level
from addams_env.games.cards import counts
from addams_env.games.cards.piles import count_pile
from addams_env.games.cards.rules import is_live
from addams_env.games.cards.state import CHOSEN, KINDS


@kernel
def is_sound(play: Play) -> bool:
    state = play.state
    for seat in range(play.rules.players):
        in_pile = counts.count_up_to(count_pile(state, seat, 0), KINDS - 1)
        if in_pile != state.pile_size[seat] or not hand_is_sound(play, seat):
            return False
    if count_cards(play, True) != play.rules.deck or state.first == state.second:
        return False
    if count_table(state) != counts.pack(state.on_table):
        return False
    if state.table_size % 2 or state.left_over > state.table_size:
        return False
    if play.rules.pickup == CHOSEN:
        return state.taker != NOBODY and state.table_size > 0
    return is_live(state, state.first) and is_live(state, state.second)


@kernel
def hand_is_sound(play: Play, seat: int) -> bool:
    state = play.state
    for kind in range(KINDS):
        if not 0 <= state.known_hand[seat, kind] <= state.hand[seat, kind]:
            return False
    if state.chosen[seat] != NONE:
        is_duelling = seat == state.first or seat == state.second
        is_held = play.rules.hand_size == 0 or state.hand[seat, state.chosen[seat]] > 0
        if not (is_duelling and is_held):
            return False
    is_full = state.hand_size[seat] == play.rules.hand_size or state.pile_size[seat] == 0
    return is_full and cards_in(state.hand[seat]) == state.hand_size[seat]


@kernel
def count_cards(play: Play, with_unseen: bool) -> int:
    """The cards on the table, in hands and in piles, as a packed count."""
    state = play.state
    cards = count_table(state)
    for seat in range(play.rules.players):
        cards += counts.pack(state.hand[seat])
        cards += count_pile(state, seat, 0 if with_unseen else state.unseen[seat])
    return cards


@kernel
def count_table(state: State) -> int:
    cards = 0
    for index in range(state.table_size):
        cards += counts.one(state.table[index])
    return cards


@kernel
def cards_in(hand: np.ndarray) -> int:
    return read_level(hand, 0, KINDS)
