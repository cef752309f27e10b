"""What a seat knows of Family Reunion, as named fields."""

import numpy as np

from addams_env.engine import bits
from addams_env.engine.compile import inlined, kernel
from addams_env.engine.compile.intrinsics import write_block
from addams_env.engine.contract import NOBODY, NONE, Play, left_of, places_left
from addams_env.engine.fields import write_flags, write_level, write_one_hot
from addams_env.engine.layout import Field
from addams_env.games.reunion.edition import Edition
from addams_env.games.reunion.guests import slot_at
from addams_env.games.reunion.state import (
    CHOICE_NAMES,
    CHOICES,
    GUEST_NAMES,
    GUESTS,
    MOVER_NAMES,
    MOVERS,
    RACE_PRIZE,
)

GUESTS_AHEAD = RACE_PRIZE
SPIN_FLAGS = ("used_thing", "used_trap_door", "spin_again")


def observation_fields(players: int, edition: Edition) -> list[Field]:
    things = edition.thing_kinds
    thing_names = [card.label for card in things]
    guest_copies = tuple(max(edition.guest_cards.get(guest, 0), 1) for guest in GUEST_NAMES)
    # fmt: off
    return [
        Field("choice", (CHOICES,), "one-hot", "What is being asked.", CHOICE_NAMES),
        Field("asked", (players,), "one-hot", "Who is being asked."),
        Field("turn", (players,), "one-hot", "Whose turn it is. A race's rival can be asked too."),
        Field("this_spin", (len(SPIN_FLAGS),), "flags",
              "What this spin has used, and whether it has earned another turn.", SPIN_FLAGS),
        Field("crowd", (players,), "flags", "Who the mover has landed on during this spin."),
        Field("rival", (players,), "one-hot", "The mover's rival, during a race."),
        Field("race_steps", (2, edition.race_length - 1), "thermometer",
              "Steps down the stairs: the mover's, then the rival's."),
        Field("position", (players, len(edition.board)), "one-hot",
              "Each seat's square. Racers are already on the Cellar."),
        Field("mover", (players, MOVERS), "one-hot", "Each seat's family member.", MOVER_NAMES),
        Field("invitation", (players, GUESTS), "flags", "Each seat's Invitation.", GUEST_NAMES),
        Field("guests", (players, GUESTS), "flags", "The guests each seat holds.", GUEST_NAMES),
        Field("food", (players,), "one-hot", "Who holds the Food. All zeros: Granny."),
        Field("nailed", (players,), "flags", "Whose next turn is on the Bed of Nails."),
        Field("guest_pile", (GUESTS,), "counts", "The Guest pile's make-up.",
              GUEST_NAMES, guest_copies),
        Field("next_guests", (GUESTS_AHEAD, GUESTS), "one-hot",
              "The top Guest cards, where you have seen them.", GUEST_NAMES),
        Field("unread_things", (len(things),), "counts", "The Thing cards not yet read.",
              thing_names, tuple(card.copies for card in things)),
        Field("next_thing", (len(things),), "one-hot",
              "The top Thing card, once the pile has come round.", thing_names),
    ]
    # fmt: on


def secret_fields(players: int, edition: Edition) -> list[Field]:
    guest_cards = sum(edition.guest_cards.values())
    names = [card.label for card in edition.thing_kinds]
    thing_cards = sum(card.copies for card in edition.thing_cards)
    # fmt: off
    return [
        Field("guest_order", (guest_cards, GUESTS), "one-hot", "The Guest pile from the top.",
              GUEST_NAMES),
        Field("seen_by", (guest_cards, players), "flags", "Who knows each of those cards."),
        Field("thing_order", (thing_cards, len(names)), "one-hot", "The Thing pile from the top.",
              names),
    ]
    # fmt: on


@inlined
def write_observation(play: Play, viewer: int, out: np.ndarray) -> None:
    write_choice(play, viewer, out)
    write_seats(play, viewer, out)
    write_piles(play, viewer, out)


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
        stairs = play.rules.race_length - 1
        for side in range(2):
            write_level(out, at.race_steps + side * stairs, stairs, state.race_steps[side])


@inlined
def write_seats(play: Play, viewer: int, out: np.ndarray) -> None:
    state, at, players = play.state, play.rules.at, play.rules.players
    for place in range(players):
        seat = left_of(play, viewer, place)
        out[at.position + place * play.rules.spaces + state.position[seat]] = 1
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
        slot = slot_at(state, depth)
        is_seen = bits.has(state.seen_by[slot], viewer) & (depth < state.guests_left)
        out[at.next_guests + depth * GUESTS + state.guest_pile[slot]] = is_seen
    write_block(out, at.unread_things, play.rules.thing_kinds, state.unread)
    if play.rules.thing_count > 0:
        out[at.next_thing + state.thing_pile[state.thing_top]] = state.things_unread == 0


@kernel
def write_secrets(play: Play, out: np.ndarray) -> None:
    state, rules, at = play.state, play.rules, play.rules.at
    for depth in range(state.guests_left):
        slot = slot_at(state, depth)
        out[at.guest_order + depth * GUESTS + state.guest_pile[slot]] = 1
        write_flags(out, at.seen_by + depth * rules.players, rules.players, state.seen_by[slot])
    for depth in range(rules.thing_count):
        card = state.thing_pile[(state.thing_top + depth) % rules.thing_count]
        out[at.thing_order + depth * rules.thing_kinds + card] = 1
