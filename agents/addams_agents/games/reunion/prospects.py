"""What seat 0 can expect from each kind of space and Thing card in Family Reunion."""

import numpy as np

from addams_env.engine import bits
from addams_env.engine.compile import inlined, kernel
from addams_env.engine.contract import NOBODY, NONE, Play
from addams_env.games.reunion import state as pieces
from addams_env.games.reunion.actions import needed, options_of
from addams_env.games.reunion.observation import GUESTS_AHEAD
from addams_env.games.reunion.rules import ahead
from addams_env.games.reunion.state import GUESTS, INSTRUCTION_NAMES, INVITED, MOVERS, RACE_PRIZE

# A table of prospects has these columns, and a row for each instruction and then each square.
# A square's HARM column holds the risk of being robbed there instead.
GUESTS_GAINED, FOOD, HARM, SETBACK = range(4)
SQUARES = len(INSTRUCTION_NAMES)

RACE_ODDS = 0.6  # the active player spins first
_TURN_VALUE = 0.4  # in guests


@inlined
def threat(play: Play, seat: int) -> float:
    """How near a seat is to winning: 1 when it lacks only one thing."""
    progress = bits.count(play.state.guests[seat]) + (play.state.food == seat)
    return ((1 + progress) / (1 + INVITED)) ** 2


@kernel
def expected_guests(play: Play, seat: int, cards: int) -> float:
    """The needed guests that a seat can expect among the top cards."""
    state = play.state
    wanted = needed(state, seat)
    copies = 0
    for guest in range(GUESTS):
        copies += bits.has(wanted, guest) * state.in_pile[guest]
    probability = copies / max(state.guests_left, 1)
    expected = 0.0
    for depth in range(min(cards, state.guests_left)):
        guest = state.guest_pile[depth] if depth < GUESTS_AHEAD else NONE
        if guest == NONE:
            missing = max(bits.count(needed(state, seat)), 1)
            expected += probability * max(1 - expected / missing, 0)
        elif bits.has(wanted, guest):
            expected += 1
            wanted &= ~(1 << guest)
    return expected


@kernel
def fill_prospects(play: Play, observation: np.ndarray, table: np.ndarray, is_deep: bool) -> None:
    state = play.state
    for instruction in range(SQUARES):
        for column in range(table.shape[1]):
            table[instruction, column] = 0
    one_card = expected_guests(play, 0, 1)
    can_search = options_of(play, pieces.SEARCH) != 0
    for mover in range(MOVERS):
        table[mover, GUESTS_GAINED] = can_search if mover == state.mover[0] else one_card
    table[pieces.CEMETERY, GUESTS_GAINED] = can_search
    table[pieces.PICK_UP_GUEST, GUESTS_GAINED] = table[pieces.DRAW_GUESTS, GUESTS_GAINED] = one_card
    table[pieces.FLIP_COIN, GUESTS_GAINED] = (one_card + expected_guests(play, 0, 2)) / 2
    table[pieces.GO_TO_STAIRS, GUESTS_GAINED] = RACE_ODDS * expected_guests(play, 0, RACE_PRIZE)
    table[pieces.GO_TO_STAIRS, HARM] = -(1 - RACE_ODDS) * _TURN_VALUE
    table[pieces.LOSE_GUEST, SETBACK] = state.guests[0] != 0
    table[pieces.RETURN_FOOD, SETBACK] = _TURN_VALUE * (state.food == 0)
    table[pieces.BED_OF_NAILS, SETBACK] = _TURN_VALUE
    table[pieces.SPIN_AGAIN, GUESTS_GAINED] = _TURN_VALUE
    fill_attacks(play, table)
    fill_trap_door(play, table)
    if not state.used_thing:
        fill_thing(play, observation, table)
    if is_deep:
        fill_squares(play, table)


@inlined
def fill_attacks(play: Play, table: np.ndarray) -> None:
    state = play.state
    if state.food != 0:
        for source in (pieces.GRANNY, pieces.TAKE_FOOD):
            table[source, FOOD] = 1
            table[source, HARM] = 0 if state.food == NOBODY else threat(play, state.food) ** 2
    for other in range(1, play.rules.players):
        if state.guests[other]:
            table[pieces.BURY_GUEST, HARM] = max(
                table[pieces.BURY_GUEST, HARM], threat(play, other)
            )
        if state.guests[other] & needed(state, 0):
            stealing = table[pieces.STEAL_GUEST]
            stealing[GUESTS_GAINED], stealing[HARM] = 1, max(stealing[HARM], threat(play, other))


@inlined
def fill_trap_door(play: Play, table: np.ndarray) -> None:
    """A Trap Door is about as good as a search or, once no guest is needed, as the Food."""
    best = pieces.CEMETERY if needed(play.state, 0) else pieces.GRANNY
    for column in range(table.shape[1]):
        table[pieces.TRAP_DOOR, column] = table[best, column]


@inlined
def fill_thing(play: Play, observation: np.ndarray, table: np.ndarray) -> None:
    """The average of the cards that could be on top."""
    rules, at = play.rules, play.rules.at
    cards = 0
    for kind in range(rules.thing_kinds):
        copies = observation[at.unread_things + kind] + observation[at.next_thing + kind]
        effect = rules.thing_effect[kind]
        effect = rules.thing_amount[kind] if effect == pieces.GO_TO else effect
        cards += copies
        if effect != pieces.THING and not (
            effect == pieces.TRAP_DOOR and play.state.used_trap_door
        ):
            for column in range(table.shape[1]):
                table[pieces.THING, column] += copies * table[effect, column]
    for column in range(table.shape[1]):
        table[pieces.THING, column] /= max(cards, 1)


@kernel
def fill_squares(play: Play, table: np.ndarray) -> None:
    state, rules = play.state, play.rules
    for square in range(rules.spaces):
        for column in range(table.shape[1]):
            table[SQUARES + square, column] = table[rules.board[square], column]
        table[SQUARES + square, HARM] = 0
    for other in range(1, rules.players):
        wanted_from_you = needed(state, other) & state.invitation[0]
        for face in range(rules.spinner_size):
            square = ahead(play, state.position[other], rules.spinner[face])
            table[SQUARES + square, HARM] += bits.count(wanted_from_you) / rules.spinner_size
        if state.guests[other] & needed(state, 0):  # they may still be there: they can be nailed
            table[SQUARES + state.position[other], GUESTS_GAINED] += bits.has(state.nailed, other)
