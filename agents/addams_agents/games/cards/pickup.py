"""Clues for choosing a pick-up order. Seat 0 is taking the table."""

from typing import Any

import numpy as np

from addams_env.engine.chance import RANDOM_PLAY_STREAM, next_below
from addams_env.engine.compile import inlined, kernel
from addams_env.engine.contract import NONE, PLAYING, WON, Play, State, left_of
from addams_env.engine.moves import clear, fill_zeros
from addams_env.games.cards.actions import FIRST_CHOICE
from addams_env.games.cards.invariants import is_sound
from addams_env.games.cards.piles import card_at
from addams_env.games.cards.rules import act, is_live, wins
from addams_env.games.cards.sampling import imagine
from addams_env.games.cards.state import LOSER_FIRST, WILD, WINNER_FIRST

PICKUP_CLUES = {
    "duels": 1.0,  # duels won less duels lost, where the cards that they will meet are known
    "wilds": 3.0,  # Wilds won less Wilds lost in the battles among them
    "winner_first": 0.01,
    # Deep clues, from playing on at random until the taken cards have been played again:
    "cards_later": 0.0,
    "wilds_later": 0.0,
    "result_later": 0.0,
    "knockouts_later": 0.0,
}
DUELS, WILDS, IS_WINNER_FIRST, CARDS_LATER, WILDS_LATER, RESULT_LATER, KNOCKOUTS = range(7)
_TRIALS = 4
_CARDS_SCALE, _WILDS_SCALE = 6, 2


@kernel
def measure_orders(play: Play, observation: np.ndarray, is_deep: bool, clues: np.ndarray) -> None:
    line_up(play, clues)
    if not is_deep:
        return
    for trial in range(_TRIALS):
        for order in (WINNER_FIRST, LOSER_FIRST):
            clear(play, np.uint64(trial))  # both orders get the same luck
            if imagine(play, observation) and is_sound(play):
                look_ahead(play, order, clues[order])
    for clue in range(CARDS_LATER, KNOCKOUTS + 1):  # only the difference matters
        half = (clues[WINNER_FIRST, clue] - clues[LOSER_FIRST, clue]) / 2
        clues[WINNER_FIRST, clue], clues[LOSER_FIRST, clue] = half, -half


@kernel
def line_up(play: Play, clues: np.ndarray) -> None:
    """Set the taken cards against what lies equally deep in the next opponent's pile."""
    state = play.state
    opponent = left_of(play, 0, 1)
    while opponent != 0 and not is_live(state, opponent):
        opponent = left_of(play, opponent, 1)
    pile, known = state.pile_size[0], max(state.unseen[0], state.unseen[opponent])
    end = min(pile + state.table_size, state.pile_size[opponent])
    lead_in = np.int64(NONE), np.int64(0)
    for depth in range(known, pile if end > pile else 0):
        _, lead_in = flip(play, card_at(state, 0, depth), card_at(state, opponent, depth), lead_in)
    for order in (WINNER_FIRST, LOSER_FIRST):
        clue, duel = clues[order], lead_in
        fill_zeros(clue)  # each order is measured against the other, whatever the mask says
        clue[IS_WINNER_FIRST] = order == WINNER_FIRST
        for depth in range(max(known, pile), end):
            was_battle = duel[0] != NONE
            mine, theirs = taken_card(state, order, depth - pile), card_at(state, opponent, depth)
            outcome, duel = flip(play, mine, theirs, duel)
            clue[DUELS] += outcome / 2
            clue[WILDS] += outcome * duel[1] / 4 * was_battle


@inlined
def flip(play: Play, mine: int, theirs: int, duel: Any) -> tuple[int, Any]:
    """1 for a win, -1 for a loss or 0; and the duel's battle and Wilds at stake afterwards."""
    battle, wilds = duel
    outcome = int(wins(play, mine, theirs, battle)) - int(wins(play, theirs, mine, battle))
    wilds = wilds * (battle != NONE) + int(mine == WILD) + int(theirs == WILD)
    battle_if_tied = mine if battle == NONE else battle
    return outcome, (NONE if outcome else battle_if_tied, wilds)


@inlined
def taken_card(state: State, order: int, index: int) -> int:
    """The card that would go under in this place, if none were left over from an earlier duel."""
    pairs = max(state.table_size // 2, 1)
    leading_side = int((state.second == 0) != (order == LOSER_FIRST))
    return state.table[2 * (index % pairs) + (leading_side ^ (index >= pairs))]


@kernel
def look_ahead(play: Play, order: int, clue: np.ndarray) -> None:
    state = play.state
    to_flip = state.pile_size[0] + state.table_size
    while state.status == PLAYING and to_flip > 0:
        owned = state.pile_size[0] + (state.table_size if state.taker == 0 else 0)
        act(play, order)
        to_flip -= owned - state.pile_size[0]
        order = FIRST_CHOICE + next_below(state, RANDOM_PLAY_STREAM, 2)
    cards, wilds = np.int64(state.pile_size[0]), 0
    for depth in range(state.pile_size[0]):
        wilds += card_at(state, 0, depth) == WILD
    if state.taker == 0:
        cards += state.table_size
        for index in range(state.table_size):
            wilds += state.table[index] == WILD
    clue[CARDS_LATER] += cards / (_CARDS_SCALE * _TRIALS) * 2
    clue[WILDS_LATER] += wilds / (_WILDS_SCALE * _TRIALS) * 2
    clue[RESULT_LATER] += 2 * (state.status == WON and state.winner == 0) / _TRIALS
    clue[KNOCKOUTS] -= 2 * (cards == 0) / _TRIALS
