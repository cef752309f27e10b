"""Clues for the card games. Seat 0 is the player who is choosing."""

import numpy as np

from addams_agents.games.cards.battles import (
    cards_owned,
    may_tie,
    measure_battle,
    write_battle_summary,
)
from addams_agents.games.cards.pickup import measure_orders
from addams_agents.games.knowledge import put, put_level, put_one_hot
from addams_env.engine.compile import inlined, kernel
from addams_env.engine.contract import NONE, Play, State
from addams_env.games.cards import counts
from addams_env.games.cards.actions import FIRST_CHOICE, is_asked
from addams_env.games.cards.invariants import cards_in, count_cards
from addams_env.games.cards.piles import card_at, count_pile
from addams_env.games.cards.reading import read_known_cards
from addams_env.games.cards.rules import is_live, next_live, wins
from addams_env.games.cards.state import CHOSEN, KINDS, MAX_PLAYERS, WILD

HAND_CLUES = {
    "wins": 1.0,  # the probability that it takes the table, if the opponent picks any kind it holds
    "loses": -1.0,
    "wasted_wild": -3.0,  # a Wild thrown into a battle that it can't win
    "battle_edge": 1.0,  # the probability of a battle, times who then holds the card that wins it
    "variety": 0.1,  # different kinds left in your hand, after drawing if the card is known
    "wild": 0.0,
}
WINS, LOSES, WASTED_WILD, BATTLE_EDGE, VARIETY, IS_WILD = range(len(HAND_CLUES))

_HAND_LEVELS = 3
_CARDS_AHEAD = 4
_SIZE_LEVELS = 8
_SEAT_SUMMARY = KINDS * (_HAND_LEVELS + _CARDS_AHEAD + 1) + _SIZE_LEVELS + 3
SUMMARY = 2 * _SEAT_SUMMARY + 4 * KINDS + MAX_PLAYERS + 2


@kernel
def read_position(play: Play, observation: np.ndarray) -> bool:
    has_duel = read_known_cards(play, observation)
    return has_duel and play.state.player == 0 and is_asked(play, 0)


@kernel
def measure_clues(
    play: Play, observation: np.ndarray, is_deep: bool, scratch: np.ndarray, clues: np.ndarray
) -> None:
    if play.rules.pickup == CHOSEN:
        measure_orders(play, observation, is_deep, clues)
    elif play.rules.hand_size > 0:
        measure_hand(play, is_deep, scratch, clues)


@inlined
def measure_hand(play: Play, is_deep: bool, scratch: np.ndarray, clues: np.ndarray) -> None:
    state = play.state
    opponent = state.first + state.second
    holds, holds_two = scratch[0], scratch[1]
    guess_hand(play, opponent, holds, holds_two)
    kinds_held = max(holds[0] + holds[1] + holds[2] + holds[3], 1)
    drawn = known_card(state, 0, 0)
    for card in range(KINDS):
        if state.hand[0, card] == 0:
            continue
        clue = clues[FIRST_CHOICE + card]
        for other in range(KINDS):
            clue[WINS] += wins(play, card, other, state.battle) * holds[other] / kinds_held
            clue[LOSES] += wins(play, other, card, state.battle) * holds[other] / kinds_held
            clue[VARIETY] += (state.hand[0, other] - (other == card) > 0) or other == drawn
        if may_tie(state, card):
            has_another = state.hand[0, card] > 1 or drawn == card
            clue[BATTLE_EDGE] = (has_another * holds[card] - holds_two[card]) / kinds_held
        clue[VARIETY] /= 2
        clue[IS_WILD] = card == WILD
        clue[WASTED_WILD] = card == WILD and state.battle not in (NONE, WILD)
        if is_deep:
            measure_battle(state, opponent, card, holds[card] / kinds_held, clue[IS_WILD + 1 :])


@inlined
def guess_hand(play: Play, seat: int, holds: np.ndarray, holds_again: np.ndarray) -> None:
    """By counting cards, the probability that a seat holds each kind, and that it has a second."""
    state = play.state
    seen = count_cards(play, False)
    for kind in range(KINDS):
        holds[kind] = counts.count(play.rules.deck, kind) - counts.count(seen, kind)
    unaccounted = max(holds[0] + holds[1] + holds[2] + holds[3], 1)
    hidden = state.hand_size[seat] - cards_in(state.hand[seat])
    drawn = known_card(state, seat, 0)
    for kind in range(KINDS):
        share = holds[kind] / unaccounted
        among_hidden = 1 - (1 - share) ** max(hidden, 0)
        known = state.hand[seat, kind]
        holds[kind] = 1 if known else among_hidden
        is_certain = known > 1 or drawn == kind
        again = among_hidden if known else among_hidden * share
        holds_again[kind] = holds[kind] if is_certain else again


@inlined
def known_card(state: State, seat: int, depth: int) -> int:
    is_known = state.unseen[seat] <= depth < state.pile_size[seat]
    return card_at(state, seat, depth) if is_known else NONE


@kernel
def write_summary(play: Play, observation: np.ndarray, out: np.ndarray) -> None:
    state = play.state
    opponent = state.first + state.second if 0 in (state.first, state.second) else state.first
    at = write_seat(play, 0, out, 0)
    at = write_seat(play, opponent, out, at)
    at = put_one_hot(out, at, KINDS, state.battle)
    for kind in range(KINDS):
        at = put(out, at, min(observation[play.rules.at.table + kind] / 2, 2))
        at = put(out, at, min(state.known_hand[0, kind], 1))
    live = 0
    for seat in range(play.rules.players):
        live += is_live(state, seat)
        if seat not in (0, opponent):
            add_holdings(play, seat, out, at)
    at = put_level(out, at + KINDS, MAX_PLAYERS, live)
    at = put(out, at, state.first == 0)
    at = put(out, at, live > 1 and next_live(play, 0) == opponent)
    if play.rules.hand_size > 0:
        at = write_battle_summary(state, 0, out, at)
        write_battle_summary(state, opponent, out, at)


@kernel
def write_seat(play: Play, seat: int, out: np.ndarray, at: int) -> int:
    state = play.state
    for kind in range(KINDS):
        at = put_level(out, at, _HAND_LEVELS, state.hand[seat, kind])
    for depth in range(_CARDS_AHEAD):
        at = put_one_hot(out, at, KINDS, known_card(state, seat, depth))
    add_holdings(play, seat, out, at)
    cards = cards_owned(state, seat)
    at = put_level(out, at + KINDS, _SIZE_LEVELS, cards)
    at = put(out, at, 2 * cards / play.rules.cards)
    at = put(out, at, 2 * state.unseen[seat] / play.rules.cards)
    return put(out, at, (state.hand_size[seat] - cards_in(state.hand[seat])) / _HAND_LEVELS)


@kernel
def add_holdings(play: Play, seat: int, out: np.ndarray, at: int) -> None:
    """Twice the share of each kind that a seat is known to own."""
    state, deck = play.state, play.rules.deck
    owned = counts.pack(state.hand[seat]) + count_pile(state, seat, state.unseen[seat])
    for kind in range(KINDS):
        out[at + kind] += 2 * counts.count(owned, kind) / max(counts.count(deck, kind), 1)
