"""What a seat knows of the card game, as named fields."""

from dataclasses import replace

import numpy as np

from addams_env.engine.compile import inlined, kernel
from addams_env.engine.compile.intrinsics import write_block
from addams_env.engine.contract import Play, left_of, places_left
from addams_env.engine.fields import write_level, write_one_hot, write_zeros
from addams_env.engine.layout import PLACE, SEAT, Field
from addams_env.games.cards.piles import write_pile
from addams_env.games.cards.state import (
    CARDS,
    CHOSEN,
    COPIES,
    KIND_NAMES,
    KINDS,
    MAX_TABLE,
    SHUFFLED,
)

MAX_PAIRS = MAX_TABLE // 2
KIND = "kind"  # the axis of the kinds of card


def observation_fields(players: int, hand_size: int, pickup: int, is_compact: bool) -> list[Field]:
    hands = players if hand_size else 0
    own_kinds = KINDS if hand_size else 0
    ordered = MAX_TABLE if pickup != SHUFFLED else 0  # a shuffle makes the order meaningless
    left_over = MAX_PAIRS if ordered and players > 2 else 0
    takers = players if pickup == CHOSEN else 0
    kinds = KIND_NAMES
    # fmt: off
    fields = [
        Field("hand", (own_kinds,), "counts", "Your hand.", kinds, hand_size, axes=(KIND,)),
        Field("chosen", (own_kinds,), "one-hot", "Your choice, until it is revealed.",
              kinds, axes=(KIND,)),
        Field("hand_size", (hands,), "counts", "Cards in each hand.", high=hand_size, axes=(SEAT,)),
        Field("known_hand", (hands, KINDS), "counts",
              "Cards that everyone knows to be in each hand.", kinds, hand_size, axes=(SEAT, KIND)),
        Field("first", (players,), "one-hot", "The first duellist.", axes=(SEAT,)),
        Field("second", (players,), "one-hot", "The second duellist.", axes=(SEAT,)),
        Field("taker", (takers,), "one-hot", "Who is choosing the pick-up order.", axes=(SEAT,)),
        Field("battle", (KINDS,), "one-hot", "The kind that wins the battle, if one is on.",
              kinds, axes=(KIND,)),
        Field("table", (KINDS,), "counts", "Cards on the table.", kinds, COPIES, axes=(KIND,)),
        Field("table_order", (ordered, KINDS), "one-hot",
              "The table as played: first duellist's card, second's, and so on.",
              kinds, axes=(PLACE, KIND)),
        Field("left_over", (left_over,), "thermometer",
              "The pairs that an earlier duel left on the table. They start `table_order`."),
        Field("pile_size", (players, CARDS), "thermometer", "Cards in each pile.",
              axes=(SEAT, PLACE)),
        Field("pile", (players, CARDS, KINDS), "one-hot",
              "Each pile from the top. A card that has never been face up is all zeros.",
              kinds, axes=(SEAT, PLACE, KIND)),
    ]
    # fmt: on
    return list(map(_compact, fields)) if is_compact else fields


def _compact(field: Field) -> Field:
    """With one number in place of each card's one-hot, and of each pile's size."""
    shape, axes = field.shape[:-1], field.axes[:-1]
    if field.name in ("table_order", "pile"):
        return replace(field, shape=shape, axes=axes, encoding="names", high=KINDS)
    if field.name == "pile_size":
        return replace(field, shape=shape, axes=axes, encoding="counts", high=CARDS)
    return field


def secret_fields(players: int, hand_size: int) -> list[Field]:
    hands = players if hand_size else 0
    # fmt: off
    return [
        Field("all_hands", (hands, KINDS), "counts", "Every hand.",
              KIND_NAMES, hand_size, axes=(SEAT, KIND)),
        Field("all_chosen", (hands, KINDS), "one-hot", "Choices not yet revealed.",
              KIND_NAMES, axes=(SEAT, KIND)),
        Field("all_piles", (players, CARDS, KINDS), "one-hot", "Every pile in full.",
              KIND_NAMES, axes=(SEAT, PLACE, KIND)),
        Field("player", (players,), "one-hot", "The seat to act.", axes=(SEAT,)),
    ]
    # fmt: on


@inlined
def clear_observation(play: Play, out: np.ndarray) -> None:
    """`write_observation` sets every value."""


@inlined
def write_observation(play: Play, viewer: int, out: np.ndarray) -> None:
    state, at, players = play.state, play.rules.at, play.rules.players
    if play.rules.hand_size > 0:
        write_hands(play, viewer, out)
    write_one_hot(out, at.first, players, places_left(play, viewer, state.first))
    write_one_hot(out, at.second, players, places_left(play, viewer, state.second))
    if play.rules.pickup == CHOSEN:
        write_one_hot(out, at.taker, players, places_left(play, viewer, state.taker))
    write_table(play, out)
    if play.rules.is_compact:
        write_compact_piles(play, viewer, out)
    else:
        write_piles(play, viewer, out)


@inlined
def write_compact_piles(play: Play, viewer: int, out: np.ndarray) -> None:
    state, at = play.state, play.rules.at
    for place in range(play.rules.players):
        seat = left_of(play, viewer, place)
        out[at.pile_size + place] = state.pile_size[seat]
        write_pile(out, at.pile + place * CARDS, state, seat, state.unseen[seat], True)


@inlined
def write_piles(play: Play, viewer: int, out: np.ndarray) -> None:
    state, at, players = play.state, play.rules.at, play.rules.players
    for place in range(players):
        size = state.pile_size[left_of(play, viewer, place)]
        write_level(out, at.pile_size + place * CARDS, CARDS, size)
    for place in range(players):
        seat = left_of(play, viewer, place)
        write_pile(out, at.pile + place * CARDS * KINDS, state, seat, state.unseen[seat], False)


@inlined
def write_hands(play: Play, viewer: int, out: np.ndarray) -> None:
    state, at = play.state, play.rules.at
    write_block(out, at.hand, KINDS, state.hand[viewer])
    write_one_hot(out, at.chosen, KINDS, state.chosen[viewer])
    for place in range(play.rules.players):
        seat = left_of(play, viewer, place)
        out[at.hand_size + place] = state.hand_size[seat]
        write_block(out, at.known_hand + place * KINDS, KINDS, state.known_hand[seat])


@inlined
def write_table(play: Play, out: np.ndarray) -> None:
    state, at = play.state, play.rules.at
    write_one_hot(out, at.battle, KINDS, state.battle)
    write_block(out, at.table, KINDS, state.on_table)
    if play.rules.pickup != SHUFFLED:
        if play.rules.is_compact:
            write_zeros(out, at.table_order, MAX_TABLE)
            for index in range(state.table_size):
                out[at.table_order + index] = state.table[index] + 1
        else:
            write_zeros(out, at.table_order, MAX_TABLE * KINDS)
            for index in range(state.table_size):
                out[at.table_order + index * KINDS + state.table[index]] = 1
        if play.rules.players > 2:
            write_level(out, at.left_over, MAX_PAIRS, state.left_over // 2)


@kernel
def write_secrets(play: Play, out: np.ndarray) -> None:
    state, at = play.state, play.rules.at
    out[at.player + state.player] = 1
    for seat in range(play.rules.players):
        write_pile(out, at.all_piles + seat * CARDS * KINDS, state, seat, 0, False)
        if play.rules.hand_size > 0:
            write_block(out, at.all_hands + seat * KINDS, KINDS, state.hand[seat])
            write_one_hot(out, at.all_chosen + seat * KINDS, KINDS, state.chosen[seat])
