"""Clues for Family Reunion. Seat 0 is the player who is choosing."""

import numpy as np

from addams_agents.games.knowledge import put, put_level, put_one_hot
from addams_agents.games.reunion.prospects import (
    FOOD,
    GUESTS_GAINED,
    HARM,
    SETBACK,
    SQUARES,
    expected_guests,
    fill_prospects,
    threat,
)
from addams_env.engine import bits
from addams_env.engine.compile import inlined, kernel
from addams_env.engine.contract import NOBODY, NONE, Play
from addams_env.engine.fields import read_one_hot
from addams_env.games.reunion import state as pieces
from addams_env.games.reunion.actions import (
    DECLINE,
    FIRST_ACTION,
    FOOD_INSTEAD,
    needed,
    options_of,
    split_pair,
)
from addams_env.games.reunion.observation import GUESTS_AHEAD
from addams_env.games.reunion.reading import read_choice, read_seats
from addams_env.games.reunion.rules import ahead
from addams_env.games.reunion.state import CHOICES, GUESTS, INVITED, LUCKY_SPIN, RACE_PRIZE

CLUES = {
    "guests": 1.0,  # needed guests that it can be expected to bring
    "food": 0.2,  # the probability that it brings the Food
    "late_food": 0.8,  # the same, scaled by how near you are to winning
    "wins": 5.0,  # the probability that it ends the game in your favour
    "harm": 0.5,  # what it takes from others, scaled by how near they are to winning
    "setback": -1.0,  # guests or turns that it costs you
    "scarcity": 0.3,  # Morticia's first memo: how hard this guest is to come by
    "rival_guests": -1.0,  # her second: race the player with the fewest guests
    # The other clues mean something else in each kind of choice, which a network can tell apart.
    **{f"detail_{number}": 0.0 for number in range(6)},
}
GAIN, FOOD_GAIN, LATE_FOOD, WINS, HARM_DONE, COST, SCARCITY, RIVAL_GUESTS = range(8)
_DETAILS = range(8, len(CLUES))
# Of a square: what your next spin from it can be expected to bring, and the risk of being robbed.
NEXT_GUESTS, NEXT_FOOD, NEXT_SETBACK, EXPOSURE, _, _ = _DETAILS
# Of a guest: how the others stand to it, and where it is known to lie among the top three cards.
DEMAND, HOLDERS, OWNER_PLAYS_SOON, ON_TOP, _, _ = _DETAILS
# Of a rival: what they could win, and what the race would free them from or drag them away from.
RIVAL_PRIZE, RIVAL_HAS_FOOD, RIVAL_IS_NAILED, NEAR_OWN_SPACE, NEAR_PICK_UP, _ = _DETAILS
# Of a mover: the probability of spinning onto its own space.
FROM_START, FROM_CELLAR, _, _, _, _ = _DETAILS
_SEAT_SUMMARY = INVITED + 3
_OUTLOOK_SCALE = 3.0  # brings a next spin's small expectations up to the size of the other clues


def summary_size(players: int) -> int:
    return CHOICES + 7 + INVITED + players * _SEAT_SUMMARY


@kernel
def read_position(play: Play, observation: np.ndarray) -> bool:
    """The Guest pile gets its make-up and known top cards; any other card is NONE."""
    state, at = play.state, play.rules.at
    read_choice(play, observation)
    if state.choice == NONE or state.player != 0:
        return False
    read_seats(play, observation)
    for guest in range(GUESTS):
        state.in_pile[guest] = observation[at.guest_pile + guest]
        state.guests_left += state.in_pile[guest]
    for depth in range(GUESTS_AHEAD):
        state.guest_pile[depth] = read_one_hot(observation, at.next_guests + depth * GUESTS, GUESTS)
    return True


@kernel
def measure_clues(
    play: Play, observation: np.ndarray, is_deep: bool, scratch: np.ndarray, clues: np.ndarray
) -> None:
    choice, prospects = play.state.choice, scratch
    if choice in (pieces.THIRTEEN, pieces.PICK_SQUARE):
        fill_prospects(play, observation, prospects, is_deep)
    options = options_of(play, choice)
    while options:
        option = bits.lowest(options)
        options = bits.without_lowest(options)
        clue = clues[FIRST_ACTION[choice] + option]
        square = NONE
        if choice == pieces.PICK_SQUARE:
            square = option
            measure_landing(play, square, prospects, clue)
        elif choice == pieces.THIRTEEN:
            square = measure_thirteen(play, option, prospects, clue)
        elif choice == pieces.PICK_RIVAL:
            measure_rival(play, option + 1, clue)
        elif choice == pieces.PICK_MOVER:
            measure_mover(play, option, clue)
        else:
            measure_guest(play, choice, option, clue)
        measure_win(play, clue)
        if is_deep and square != NONE:
            measure_outlook(play, square, prospects, clue)


@inlined
def measure_landing(play: Play, square: int, prospects: np.ndarray, clue: np.ndarray) -> None:
    state, space = play.state, play.rules.board[square]
    clue[GAIN] += prospects[space, GUESTS_GAINED]
    clue[FOOD_GAIN] = prospects[space, FOOD]
    clue[HARM_DONE] = prospects[space, HARM]
    clue[COST] = prospects[space, SETBACK]
    if space in (pieces.STAIRS, pieces.CELLAR):
        return
    # Two's a Crowd gives one guest a spin, so it adds nothing if one is already on offer.
    if state.crowd == 0 or options_of(play, pieces.CROWD) == 1 << DECLINE:
        worst = -1.0
        for other in range(1, play.rules.players):
            if state.position[other] == square and state.guests[other] & needed(state, 0):
                worst = max(worst, threat(play, other))
        if worst >= 0:
            clue[GAIN] += 1
            clue[HARM_DONE] += worst


@kernel
def measure_thirteen(play: Play, option: int, prospects: np.ndarray, clue: np.ndarray) -> int:
    """Returns the square where the option leaves you, or NONE in a race."""
    state, rules = play.state, play.rules
    here = state.position[0]
    if option == FOOD_INSTEAD:
        clue[FOOD_GAIN] = 1
        clue[HARM_DONE] = prospects[pieces.GRANNY, HARM]
        return here if state.rival == NOBODY else NONE
    if state.rival != NOBODY:
        side = int(state.rival == 0)
        opponent = max(state.turn if side else state.rival, 0)
        lead = (state.race_steps[side] - state.race_steps[1 - side]) / rules.race_length
        decisive = 0.6 - 0.4 * lead  # roughly the probability of losing the race without this spin
        clue[GAIN] = decisive * expected_guests(play, 0, RACE_PRIZE)
        clue[HARM_DONE] = (
            decisive * expected_guests(play, opponent, RACE_PRIZE) * threat(play, opponent)
        )
        return NONE
    if rules.to_pick_up[here] < LUCKY_SPIN:
        clue[GAIN] = prospects[pieces.PICK_UP_GUEST, GUESTS_GAINED]
    square = ahead(play, here, LUCKY_SPIN)
    measure_landing(play, square, prospects, clue)
    return square


@kernel
def measure_rival(play: Play, rival: int, clue: np.ndarray) -> None:
    state = play.state
    clue[RIVAL_GUESTS] = bits.count(state.guests[rival]) / INVITED
    clue[RIVAL_PRIZE] = expected_guests(play, rival, RACE_PRIZE) * threat(play, rival)
    clue[RIVAL_HAS_FOOD] = state.food == rival
    clue[RIVAL_IS_NAILED] = bits.has(state.nailed, rival)
    clue[NEAR_OWN_SPACE] = spins_onto(play, state.position[rival], state.mover[rival])
    clue[NEAR_PICK_UP] = play.rules.to_pick_up[state.position[rival]] <= LUCKY_SPIN // 2


@kernel
def measure_mover(play: Play, mover: int, clue: np.ndarray) -> None:
    """A mover's own spaces are searches, and those just after Start come first."""
    rules = play.rules
    for steps in range(1, rules.spaces):
        if rules.board[ahead(play, rules.start, steps)] == mover:
            clue[GAIN] += 0.25 * (1 - 0.5 * steps / rules.spaces)
    clue[FROM_START] = spins_onto(play, rules.start, mover)
    clue[FROM_CELLAR] = spins_onto(play, rules.cellar, mover)


@kernel
def spins_onto(play: Play, square: int, space: int) -> float:
    rules = play.rules
    hits = 0
    for face in range(rules.spinner_size):
        hits += rules.board[ahead(play, square, rules.spinner[face])] == space
    return _OUTLOOK_SCALE * hits / rules.spinner_size


@kernel
def measure_guest(play: Play, choice: int, option: int, clue: np.ndarray) -> None:
    state = play.state
    guest, sign = option, -1 if choice == pieces.LOSE else 1
    if choice in (pieces.STEAL, pieces.CROWD, pieces.BURY):
        if option == DECLINE:
            return
        owner, guest = split_pair(option)
        clue[HARM_DONE] = threat(play, owner)
        clue[OWNER_PLAYS_SOON] = 1 / owner
    if choice == pieces.BURY:
        clue[GAIN] = 0.1 * bits.has(needed(state, 0), guest)  # it may come round to you
    elif choice != pieces.LOSE:
        clue[GAIN] = 1
    clue[SCARCITY] = sign / (1 + state.in_pile[guest])
    for other in range(1, play.rules.players):
        clue[DEMAND] += sign * bits.has(needed(state, other), guest) * threat(play, other)
        clue[HOLDERS] += sign * 0.5 * bits.has(state.guests[other], guest)
    for depth in range(min(GUESTS_AHEAD, state.guests_left)):
        if state.guest_pile[depth] == guest:
            clue[ON_TOP + depth] = sign


@inlined
def measure_win(play: Play, clue: np.ndarray) -> None:
    state = play.state
    missing = bits.count(needed(state, 0))
    clue[GAIN] = min(clue[GAIN], missing)
    clue[LATE_FOOD] = clue[FOOD_GAIN] * ((INVITED - missing + clue[GAIN]) / INVITED) ** 2
    has_food = 1.0 if state.food == 0 else clue[FOOD_GAIN]
    if state.choice != pieces.BURY:
        clue[WINS] = has_food * min(max(clue[GAIN] - missing + 1, 0), 1)


@kernel
def measure_outlook(play: Play, square: int, prospects: np.ndarray, clue: np.ndarray) -> None:
    state, rules = play.state, play.rules
    if rules.board[square] == pieces.GO_TO_STAIRS and square != state.position[0]:
        square = rules.cellar
    weight = _OUTLOOK_SCALE / rules.spinner_size
    for face in range(rules.spinner_size):
        spin = rules.spinner[face]
        there = prospects[SQUARES + ahead(play, square, spin)]
        passing = (rules.to_pick_up[square] < spin) * prospects[pieces.PICK_UP_GUEST, GUESTS_GAINED]
        clue[NEXT_GUESTS] += weight * (there[GUESTS_GAINED] + passing)
        clue[NEXT_FOOD] += weight * there[FOOD]
        clue[NEXT_SETBACK] += weight * there[SETBACK]
    clue[EXPOSURE] = prospects[SQUARES + square, HARM]


@kernel
def write_summary(play: Play, observation: np.ndarray, out: np.ndarray) -> None:
    state = play.state
    at = put_one_hot(out, 0, CHOICES, state.choice)
    at = put(out, at, state.rival != NOBODY)
    at = put(out, at, state.turn == 0)
    at = put(out, at, state.used_thing)
    at = put(out, at, state.food == NOBODY)
    at = put(out, at, expected_guests(play, 0, 1))
    at = put(out, at, state.guests_left / play.rules.guest_count)
    most_guests, worst = 0, 0.0
    for seat in range(play.rules.players):
        held = bits.count(state.guests[seat])
        at = put_level(out, at, INVITED, held)
        at = put(out, at, state.food == seat)
        at = put(out, at, bits.has(state.nailed, seat))
        at = put(out, at, expected_guests(play, seat, 1))
        if seat != 0:
            most_guests, worst = max(most_guests, held), max(worst, threat(play, seat))
    at = put_level(out, at, INVITED, most_guests)
    put(out, at, worst)
