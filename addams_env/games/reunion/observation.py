"""What a seat knows of Family Reunion, as named fields."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from addams_env.engine import bits
from addams_env.engine.compile import inlined, kernel
from addams_env.engine.compile.intrinsics import write_block
from addams_env.engine.contract import NOBODY, NONE, Play, left_of, places_left
from addams_env.engine.fields import write_flags, write_level, write_one_hot
from addams_env.engine.layout import PLACE, SEAT, SQUARE, Field
from addams_env.games.reunion import state as pieces
from addams_env.games.reunion.actions import GUEST, MOVER
from addams_env.games.reunion.edition import Edition
from addams_env.games.reunion.guests import index_at
from addams_env.games.reunion.state import (
    CHOICE_NAMES,
    CHOICES,
    GUEST_NAMES,
    GUESTS,
    MAX_CARDS,
    MAX_PLAYERS,
    MAX_RACE_LENGTH,
    MAX_SPACES,
    MOVER_NAMES,
    MOVERS,
    RACE_PRIZE,
)

GUESTS_AHEAD = RACE_PRIZE
_THING = "thing"  # the axis of the kinds of Thing card
SPIN_FLAGS = ("used_thing", "used_trap_door", "spin_again")
_EFFECTS = (*pieces.INSTRUCTION_NAMES, "move_back")


class Room(NamedTuple):
    """How much an observation has room for. The defaults fit every edition and table size."""

    players: int = MAX_PLAYERS
    spaces: int = MAX_SPACES
    race_length: int = MAX_RACE_LENGTH
    guest_cards: int = MAX_CARDS
    guest_copies: tuple[int, ...] = (MAX_CARDS,) * GUESTS
    thing_cards: int = MAX_CARDS
    thing_copies: tuple[int, ...] = (MAX_CARDS,) * MAX_CARDS
    thing_names: Sequence[str] = ()

    @classmethod
    def just_for(cls, players: int, edition: Edition) -> "Room":
        things = {card.label: card.copies for card in edition.thing_kinds}
        return cls(
            players,
            len(edition.board),
            edition.race_length,
            sum(edition.guest_copies),
            tuple(max(copies, 1) for copies in edition.guest_copies),
            sum(things.values()),
            tuple(things.values()),
            list(things),
        )


def observation_fields(room: Room) -> list[Field]:
    players, things, thing_names = room.players, room.thing_copies, room.thing_names
    # fmt: off
    return [
        Field("choice", (CHOICES,), "one-hot", "What is being asked.", CHOICE_NAMES),
        Field("asked", (players,), "one-hot", "Who is being asked.", axes=(SEAT,)),
        Field("turn", (players,), "one-hot", "Whose turn it is. A race's rival can be asked too.",
              axes=(SEAT,)),
        Field("this_spin", (len(SPIN_FLAGS),), "flags",
              "What this spin has used, and whether it has earned another turn.", SPIN_FLAGS),
        Field("crowd", (players,), "flags", "Who the active player has landed on in this spin.",
              axes=(SEAT,)),
        Field("rival", (players,), "one-hot", "The rival, during a race.", axes=(SEAT,)),
        Field("race_steps", (2, room.race_length - 1), "thermometer",
              "Steps down the stairs: the active player's, then the rival's."),
        Field("position", (players, room.spaces), "one-hot",
              "Each seat's square. Racers are already on the Cellar.", axes=(SEAT, SQUARE)),
        Field("mover", (players, MOVERS), "one-hot", "Each seat's family member.",
              MOVER_NAMES, axes=(SEAT, MOVER)),
        Field("invitation", (players, GUESTS), "flags", "Each seat's Invitation.",
              GUEST_NAMES, axes=(SEAT, GUEST)),
        Field("guests", (players, GUESTS), "flags", "The guests each seat holds.",
              GUEST_NAMES, axes=(SEAT, GUEST)),
        Field("food", (players,), "one-hot", "Who holds the Food. All zeros: Granny.",
              axes=(SEAT,)),
        Field("nailed", (players,), "flags", "Whose next turn is on the Bed of Nails.",
              axes=(SEAT,)),
        Field("guest_pile", (GUESTS,), "counts", "Each guest's cards in the Guest pile.",
              GUEST_NAMES, room.guest_copies, axes=(GUEST,)),
        Field("next_guests", (GUESTS_AHEAD, GUESTS), "one-hot",
              "The top Guest cards, where you have seen them.", GUEST_NAMES, axes=(PLACE, GUEST)),
        Field("unread_things", (len(things),), "counts", "The Thing cards not yet read.",
              thing_names, things, axes=(_THING,)),
        Field("next_thing", (len(things),), "one-hot",
              "The top Thing card, if it was read before.", thing_names, axes=(_THING,)),
    ]
    # fmt: on


def general_fields() -> list[Field]:
    """What the general observation adds. From `board` on, they stay the same all through a game."""
    spaces, cards = pieces.SPACE_NAMES, (MAX_CARDS,)
    # fmt: off
    return [
        Field("known_guests", cards, "names", "The Guest pile from the top, where you know it.",
              GUEST_NAMES, GUESTS, axes=(PLACE,)),
        Field("known_things", cards, "names",
              "The Thing pile from the top, where it has been read: each card's kind.",
              high=MAX_CARDS, axes=(PLACE,)),
        Field("board", (MAX_SPACES,), "names", "Each square's space.",
              spaces, len(spaces), axes=(SQUARE,)),
        Field("spinner", (pieces.MAX_SPINNER_VALUES,), "counts", "Its values.",
              high=pieces.MAX_SPIN),
        Field("race_length", (1,), "counts", "The steps of a race.", high=MAX_RACE_LENGTH),
        Field("invitation_cards", (pieces.MAX_INVITATIONS, GUESTS), "flags",
              "The Invitations in the box.", GUEST_NAMES, axes=("invitation", GUEST)),
        Field("guest_cards", (GUESTS,), "counts", "The Guest cards in the box.",
              GUEST_NAMES, MAX_CARDS, axes=(GUEST,)),
        Field("thing_cards", cards, "counts", "The copies of each kind of Thing card.",
              high=MAX_CARDS, axes=(_THING,)),
        Field("thing_effects", cards, "names", "What each kind does.",
              _EFFECTS, len(_EFFECTS), axes=(_THING,)),
        Field("thing_amounts", cards, "counts",
              "Its cards to draw, its spaces to move, or its space to go to, as in `board`.",
              high=MAX_CARDS, axes=(_THING,)),
        Field("seats", (MAX_PLAYERS,), "flags", "The seats that are at the table.", axes=(SEAT,)),
    ]
    # fmt: on


def edition_values(players: int, edition: Edition) -> bytes:
    """The general observation from `board` on."""
    things, space = edition.thing_kinds, pieces.SPACE_NAMES.index
    effects = ("move_back" if (card.spaces or 0) < 0 else card.effect for card in things)
    values: dict[str, Any] = {
        "board": (1 + space(name) for name in edition.board),
        "spinner": edition.spinner,
        "race_length": [edition.race_length],
        "invitation_cards": (
            guest in card for card in edition.invitations for guest in GUEST_NAMES
        ),
        "guest_cards": edition.guest_copies,
        "thing_cards": (card.copies for card in things),
        "thing_effects": (1 + _EFFECTS.index(effect) for effect in effects),
        "thing_amounts": (
            1 + space(card.space) if card.space else card.count or abs(card.spaces or 0)
            for card in things
        ),
        "seats": [1] * players,
    }
    fields = (field for field in general_fields() if field.name in values)
    return b"".join(bytes(values[field.name]).ljust(field.size, b"\0") for field in fields)


def secret_fields(room: Room) -> list[Field]:
    players, guest_cards, kinds = room.players, room.guest_cards, len(room.thing_copies)
    # fmt: off
    return [
        Field("guest_order", (guest_cards, GUESTS), "one-hot", "The Guest pile from the top.",
              GUEST_NAMES, axes=(PLACE, GUEST)),
        Field("seen_by", (guest_cards, players), "flags", "Who knows each of those cards.",
              axes=(PLACE, SEAT)),
        Field("thing_order", (room.thing_cards, kinds), "one-hot", "The Thing pile from the top.",
              room.thing_names, axes=(PLACE, _THING)),
    ]
    # fmt: on


@inlined
def write_observation(play: Play, viewer: int, out: np.ndarray) -> None:
    write_choice(play, viewer, out)
    write_seats(play, viewer, out)
    write_piles(play, viewer, out)
    if play.rules.is_general:
        write_general(play, viewer, out)


@inlined
def squares_shown(play: Play) -> int:
    return MAX_SPACES if play.rules.is_general else play.rules.spaces


@inlined
def stairs_shown(play: Play) -> int:
    return (MAX_RACE_LENGTH if play.rules.is_general else play.rules.race_length) - 1


@inlined
def write_choice(play: Play, viewer: int, out: np.ndarray) -> None:
    state, at = play.state, play.rules.at
    if state.choice != NONE:
        out[at.choice + state.choice] = 1
        out[at.asked + places_left(play, viewer, state.player)] = 1
    out[at.turn + places_left(play, viewer, state.turn)] = 1
    out[at.this_spin] = state.used_thing
    out[at.this_spin + 1] = state.used_trap_door
    out[at.this_spin + 2] = state.spin_again
    write_seat_set(play, viewer, out, at.crowd, state.crowd)
    if state.rival != NOBODY:
        out[at.rival + places_left(play, viewer, state.rival)] = 1
        stairs = stairs_shown(play)
        for side in range(2):
            write_level(out, at.race_steps + side * stairs, stairs, state.race_steps[side])


@inlined
def write_seats(play: Play, viewer: int, out: np.ndarray) -> None:
    state, at, players = play.state, play.rules.at, play.rules.players
    for place in range(players):
        seat = left_of(play, viewer, place)
        out[at.position + place * squares_shown(play) + state.position[seat]] = 1
        write_one_hot(out, at.mover + place * MOVERS, MOVERS, state.mover[seat])
        write_flags(out, at.invitation + place * GUESTS, GUESTS, state.invitation[seat])
        write_flags(out, at.guests + place * GUESTS, GUESTS, state.guests[seat])
    write_one_hot(out, at.food, players, places_left(play, viewer, state.food))
    write_seat_set(play, viewer, out, at.nailed, state.nailed)


@inlined
def write_seat_set(play: Play, viewer: int, out: np.ndarray, start: int, seats: int) -> None:
    """A flag for each seat, from the viewer leftwards."""
    players = play.rules.players
    write_flags(out, start, players, seats >> viewer | seats << players - viewer)


@inlined
def write_piles(play: Play, viewer: int, out: np.ndarray) -> None:
    state, at = play.state, play.rules.at
    write_block(out, at.guest_pile, GUESTS, state.in_pile)
    for depth in range(GUESTS_AHEAD):
        index = index_at(state, depth)
        is_seen = bits.has(state.seen_by[index], viewer) & (depth < state.guests_left)
        out[at.next_guests + depth * GUESTS + state.guest_pile[index]] = is_seen
    write_block(out, at.unread_things, play.rules.thing_kinds, state.unread)
    if play.rules.thing_count > 0:
        out[at.next_thing + state.thing_pile[state.thing_top]] = state.things_unread == 0


@inlined
def write_general(play: Play, viewer: int, out: np.ndarray) -> None:
    state, rules, at = play.state, play.rules, play.rules.at
    write_block(out, at.board, pieces.EDITION_SIZE, rules.edition)
    start, top = np.int64(at.known_guests), np.int64(state.guest_top)
    for depth in range(state.guests_left):
        index = top + depth & pieces.WRAP
        out[start + depth] = (1 + state.guest_pile[index]) * (state.seen_by[index] >> viewer & 1)
    start, top, count = np.int64(at.known_things), np.int64(state.thing_top), rules.thing_count
    for depth in range(state.things_unread, count):
        out[start + depth] = 1 + state.thing_pile[top + depth - count * (top + depth >= count)]


@kernel
def write_secrets(play: Play, out: np.ndarray) -> None:
    state, rules, at = play.state, play.rules, play.rules.at
    seats = MAX_PLAYERS if rules.is_general else rules.players
    kinds = MAX_CARDS if rules.is_general else rules.thing_kinds
    for depth in range(state.guests_left):
        index = index_at(state, depth)
        out[at.guest_order + depth * GUESTS + state.guest_pile[index]] = 1
        write_flags(out, at.seen_by + depth * seats, rules.players, state.seen_by[index])
    for depth in range(rules.thing_count):
        card = state.thing_pile[(state.thing_top + depth) % rules.thing_count]
        out[at.thing_order + depth * kinds + card] = 1
