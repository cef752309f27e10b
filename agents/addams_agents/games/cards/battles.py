"""Deep clues about battles in `card_game_hand`.

A battle goes to whoever first plays its kind alone, so it is a race through the two piles. A
player who is sure to get there first can also hold the winning card back, and let the opponent
pour cards onto the table.
"""

import numpy as np

from addams_agents.games.knowledge import put, put_level
from addams_env.engine.compile import inlined, kernel
from addams_env.engine.contract import NONE, State
from addams_env.games.cards.invariants import cards_in
from addams_env.games.cards.piles import any_depth_of, card_at
from addams_env.games.cards.state import CARDS, KINDS, WILD

BATTLE_CLUES = {
    "race": 0.0,  # if this card ties, how much sooner you would hold another than the opponent
    "knockout": 0.0,  # if it ties, the opponent has no other and will lose the battle for certain
    "knocked_out": 0.0,  # the reverse
    "stalls": 0.0,  # in a battle, it holds back your winning card while the opponent has none
    "last_copy": 0.0,  # it is the only one of its kind that you own
}
RACE, KNOCKOUT, KNOCKED_OUT, STALLS, LAST_COPY = range(len(BATTLE_CLUES))

NEVER = CARDS
_UNKNOWN_WAIT = 3  # a guess, where a card that nobody has seen could be the one
_WAIT_LEVELS = 5
BATTLE_SUMMARY = 2 * (4 * KINDS + _WAIT_LEVELS + 3)


@kernel
def wait_for(state: State, seat: int, kind: int, copy: int) -> int:
    """How many cards a seat must play before it has drawn its `copy`-th card of a kind."""
    found = state.hand[seat, kind]
    if found >= copy:
        return 0
    if state.unseen[seat] > 0 or cards_in(state.hand[seat]) < state.hand_size[seat]:
        return _UNKNOWN_WAIT
    return min(any_depth_of(state, seat, kind, copy - found - 1) + 1, NEVER)


@inlined
def may_tie(state: State, card: int) -> bool:
    """Whether a pair of this kind would start a battle, or keep one going."""
    is_duel = state.battle == NONE  # written with `in`, LLVM 22 once compiled this test away
    return is_duel or state.battle == card


@kernel
def measure_battle(state: State, opponent: int, card: int, tie: float, clue: np.ndarray) -> None:
    """`tie` is the probability that the opponent plays the same kind."""
    mine, theirs = wait_for(state, 0, card, 2), wait_for(state, opponent, card, 2)
    clue[LAST_COPY] = mine == NEVER
    if may_tie(state, card):
        clue[RACE] = 2 * tie * np.sign(max(theirs, 1) - max(mine, 1))
        outlasts = cards_owned(state, 0) > cards_owned(state, opponent)
        clue[KNOCKOUT] = 2 * tie * (theirs == NEVER and (mine != NEVER or outlasts))
        clue[KNOCKED_OUT] = 2 * tie * (mine == NEVER and (theirs != NEVER or not outlasts))
    elif (
        state.hand[0, state.battle] > 0
        and cards_in(state.hand[opponent]) == state.hand_size[opponent]
    ):
        clue[STALLS] = state.hand[opponent, state.battle] == 0


@kernel
def write_battle_summary(state: State, seat: int, out: np.ndarray, at: int) -> int:
    for kind in range(KINDS):
        for copy in (1, 2):
            wait = wait_for(state, seat, kind, copy)
            at = put(out, at, 2 / (2 + wait))
            at = put(out, at, wait == NEVER)
    if state.battle == NONE:
        return at + _WAIT_LEVELS + 3
    wait = wait_for(state, seat, state.battle, 1)
    wilds_on_the_way = state.hand[seat, WILD]
    for depth in range(state.unseen[seat], min(wait, state.pile_size[seat])):
        wilds_on_the_way += card_at(state, seat, depth) == WILD
    at = put_level(out, at, _WAIT_LEVELS, wait)
    at = put(out, at, wait == NEVER)
    at = put(out, at, (wait > 0) * wilds_on_the_way / 2)
    return put(out, at, wait > 0 and wilds_on_the_way >= state.hand_size[seat])


@kernel
def cards_owned(state: State, seat: int) -> int:
    return state.pile_size[seat] + state.hand_size[seat]
