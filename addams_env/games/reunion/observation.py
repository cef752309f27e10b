"""What a seat knows of Family Reunion, as named fields."""

import numpy as np

from addams_env.engine import bits, contract
from addams_env.engine.compile import inlined, kernel
from addams_env.engine.compile.memory import write_block
from addams_env.engine.contract import NOBODY, NONE, Play, implements, left_of, places_left
from addams_env.engine.fields import MAX_FLAGS, clear_row, write_flags, write_level, write_one_hot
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
    STATE,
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


@implements(contract.write_observation, STATE)
@inlined
def write_observation(game: Play, viewer: int, out: np.ndarray) -> None:
    clear_row(out, game.rules.observation_size)
    write_choice(game, viewer, out)
    write_seats(game, viewer, out)
    write_piles(game, viewer, out)


@inlined
def write_choice(game: Play, viewer: int, out: np.ndarray) -> None:
    state, at = game.state, game.rules.at
    if state.choice != NONE:
        out[at.choice + state.choice] = 1
        out[at.asked + places_left(game, viewer, state.player)] = 1
    out[at.turn + places_left(game, viewer, state.turn)] = 1
    out[at.this_spin] = state.used_thing
    out[at.this_spin + 1] = state.used_trap_door
    out[at.this_spin + 2] = state.spin_again
    out[at.rival + places_left(game, viewer, max(state.rival, 0))] = state.rival != NOBODY
    stairs = game.rules.race_length - 1
    for side in range(2):
        write_level(out, at.race_steps + side * stairs, stairs, state.race_steps[side])
    write_flags(out, at.crowd, game.rules.players, seen_from(game, viewer, state.crowd))


@inlined
def write_seats(game: Play, viewer: int, out: np.ndarray) -> None:
    """Eight flags are quicker to write than six. The next write covers the two spare zeros."""
    state, at = game.state, game.rules.at
    for place in range(game.rules.players):
        seat = left_of(game, viewer, place)
        out[at.position + place * game.rules.spaces + state.position[seat]] = 1
        write_one_hot(out, at.mover + place * MOVERS, MAX_FLAGS, state.mover[seat])
    write_guest_sets(game, viewer, out, at.invitation, state.invitation)
    write_guest_sets(game, viewer, out, at.guests, state.guests)
    write_flags(out, at.food, game.rules.players, seen_from(game, viewer, bits.only(state.food)))
    write_flags(out, at.nailed, game.rules.players, seen_from(game, viewer, state.nailed))


@inlined
def write_guest_sets(
    game: Play, viewer: int, out: np.ndarray, start: int, sets: np.ndarray
) -> None:
    for place in range(game.rules.players):
        write_flags(out, start + place * GUESTS, MAX_FLAGS, sets[left_of(game, viewer, place)])


@inlined
def seen_from(game: Play, viewer: int, seats: int) -> int:
    """A set of seats, renumbered from the viewer. It repeats above the last seat."""
    return (seats | seats << game.rules.players) >> viewer


@inlined
def write_piles(game: Play, viewer: int, out: np.ndarray) -> None:
    state, at = game.state, game.rules.at
    write_block(out, at.guest_pile, GUESTS, state.in_pile)
    for depth in range(GUESTS_AHEAD):
        slot = slot_at(state, depth)
        is_seen = bits.has(state.seen_by[slot], viewer) & (depth < state.guests_left)
        out[at.next_guests + depth * GUESTS + state.guest_pile[slot]] = is_seen
    write_block(out, at.unread_things, game.rules.thing_kinds, state.unread)
    if game.rules.thing_count > 0:
        out[at.next_thing + state.thing_pile[state.thing_top]] = state.things_unread == 0


@implements(contract.write_secrets, STATE)
@kernel
def write_secrets(game: Play, out: np.ndarray) -> None:
    state, rules, at = game.state, game.rules, game.rules.at
    for depth in range(state.guests_left):
        slot = slot_at(state, depth)
        out[at.guest_order + depth * GUESTS + state.guest_pile[slot]] = 1
        write_flags(out, at.seen_by + depth * rules.players, rules.players, state.seen_by[slot])
    for depth in range(rules.thing_count):
        card = state.thing_pile[(state.thing_top + depth) % rules.thing_count]
        out[at.thing_order + depth * rules.thing_kinds + card] = 1
