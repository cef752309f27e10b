"""What a seat knows of the card game, as named fields."""

import numpy as np

from addams_env.card_game.state import (
    CARDS,
    CHOSEN,
    COPIES,
    KIND_NAMES,
    KINDS,
    MAX_TABLE,
    SHUFFLED,
    STATE,
)
from addams_env.core import contract
from addams_env.core.compiler import inlined, kernel
from addams_env.core.contract import NOBODY, NONE, Play, implements, left_of, places_left
from addams_env.core.layout import Field, write_level
from addams_env.core.vectors import counts_writer, level_writer, one_hots_writer

MAX_PAIRS = MAX_TABLE // 2
write_hand = counts_writer(KINDS)
write_pile_size = level_writer(CARDS)
write_pile = one_hots_writer(CARDS, KINDS)


def observation_fields(players: int, hand_size: int, pickup: int) -> list[Field]:
    hands = players if hand_size else 0
    own_kinds = KINDS if hand_size else 0
    ordered = MAX_TABLE if pickup != SHUFFLED else 0  # a shuffle makes the order meaningless
    left_over = MAX_PAIRS if ordered and players > 2 else 0
    takers = players if pickup == CHOSEN else 0
    kinds = KIND_NAMES
    # fmt: off
    return [
        Field("hand", (own_kinds,), "counts", "Your hand.", kinds, hand_size),
        Field("chosen", (own_kinds,), "one-hot", "Your choice, until it is revealed.", kinds),
        Field("hand_size", (hands,), "counts", "Cards in each hand.", high=hand_size),
        Field("known_hand", (hands, KINDS), "counts",
              "Cards that everyone knows to be in each hand.", kinds, hand_size),
        Field("first", (players,), "one-hot", "The first duellist."),
        Field("second", (players,), "one-hot", "The second duellist."),
        Field("taker", (takers,), "one-hot", "Who is choosing the pick-up order."),
        Field("battle", (KINDS,), "one-hot", "The kind that wins the battle, if one is on.", kinds),
        Field("table", (KINDS,), "counts", "Cards on the table.", kinds, COPIES),
        Field("table_order", (ordered, KINDS), "one-hot",
              "The table as played: first duellist's card, second's, and so on.", kinds),
        Field("left_over", (left_over,), "thermometer",
              "Pairs at the start of `table_order` from a duel that put both players out."),
        Field("pile_size", (players, CARDS), "thermometer", "Cards in each pile."),
        Field("pile", (players, CARDS, KINDS), "one-hot",
              "Each pile from the top. A card that has never been face up is all zeros.", kinds),
    ]
    # fmt: on


def secret_fields(players: int, hand_size: int) -> list[Field]:
    hands = players if hand_size else 0
    return [
        Field("all_hands", (hands, KINDS), "counts", "Every hand.", KIND_NAMES, hand_size),
        Field("all_chosen", (hands, KINDS), "one-hot", "Choices not yet revealed.", KIND_NAMES),
        Field("all_piles", (players, CARDS, KINDS), "one-hot", "Every pile in full.", KIND_NAMES),
        Field("player", (players,), "one-hot", "The seat to act."),
    ]


@implements(contract.write_observation, STATE)
@inlined
def write_observation(game: Play, viewer: int, out: np.ndarray) -> None:
    state, at = game.state, game.rules.at
    out[at.first + places_left(game, viewer, state.first)] = 1
    out[at.second + places_left(game, viewer, state.second)] = 1
    if state.taker != NOBODY:
        out[at.taker + places_left(game, viewer, state.taker)] = 1
    if state.table_size > 0:
        write_table(game, out)
    if game.rules.hand_size > 0:
        write_hands(game, viewer, out)
    for place in range(game.rules.players):
        seat = left_of(game, viewer, place)
        size = state.pile_size[seat]
        write_pile_size(out, at.pile_size + place * CARDS, size)
        write_pile(out, at.pile + place * CARDS * KINDS, state.pile[seat], state.unseen[seat], size)


@inlined
def write_table(game: Play, out: np.ndarray) -> None:
    state, at = game.state, game.rules.at
    if state.battle != NONE:
        out[at.battle + state.battle] = 1
    for index in range(state.table_size):
        out[at.table + state.table[index]] += 1
    if game.rules.pickup != SHUFFLED:
        for index in range(state.table_size):
            out[at.table_order + index * KINDS + state.table[index]] = 1
        write_level(out, at.left_over, state.left_over // 2)


@inlined
def write_hands(game: Play, viewer: int, out: np.ndarray) -> None:
    state, at = game.state, game.rules.at
    write_hand(out, at.hand, state.hand[viewer])
    out[at.chosen + max(state.chosen[viewer], 0)] = state.chosen[viewer] != NONE
    for place in range(game.rules.players):
        seat = left_of(game, viewer, place)
        out[at.hand_size + place] = state.hand_size[seat]
        write_hand(out, at.known_hand + place * KINDS, state.known_hand[seat])


@implements(contract.write_secrets, STATE)
@kernel
def write_secrets(game: Play, out: np.ndarray) -> None:
    state, at = game.state, game.rules.at
    out[at.player + state.player] = 1
    for seat in range(game.rules.players):
        start = at.all_piles + seat * CARDS * KINDS
        write_pile(out, start, state.pile[seat], 0, state.pile_size[seat])
        if game.rules.hand_size > 0:
            write_hand(out, at.all_hands + seat * KINDS, state.hand[seat])
            for kind in range(KINDS):
                out[at.all_chosen + seat * KINDS + kind] = state.chosen[seat] == kind
