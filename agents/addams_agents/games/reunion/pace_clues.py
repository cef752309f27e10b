"""What `clues-v2` adds for Family Reunion: how each action changes the seats' paces.

A guest, the Food or a square is worth more on one board than on another, and a pace says how much.
"""

import math
from typing import Any

from numpy import ndarray

from addams_agents.games.knowledge import put
from addams_agents.games.reunion.clues import CLUES, COST, FOOD_GAIN, GAIN
from addams_agents.games.reunion.pace import pace_at
from addams_agents.games.reunion.prospects import RACE_ODDS, expected_guests
from addams_env.engine import bits
from addams_env.engine.compile import inlined, kernel
from addams_env.engine.contract import NOBODY, Play
from addams_env.games.reunion import state as pieces
from addams_env.games.reunion.actions import (
    DECLINE,
    FIRST_ACTION,
    MOVE_THIRTEEN,
    needed,
    options_of,
    split_pair,
)
from addams_env.games.reunion.rules import ahead
from addams_env.games.reunion.state import LUCKY_SPIN, RACE_PRIZE

PACE_CLUES = (
    "nearness",  # to your win, against that of the best option
    "food_delays",  # how much it puts off the others' wins, by taking the Food
    "guests_delay",  # the same, by what it does to their guests
)
NEARNESS, FOOD_DELAYS, GUESTS_DELAY = range(len(CLUES), len(CLUES) + len(PACE_CLUES))
PACE_SUMMARY = 9
_SCALE = 8.0  # brings a change in nearness up to the size of the other clues
_FAR = 3.0  # about the nearness of a seat that has just begun, without its sign
_RACE_SPREAD = 0.35  # of a race's outcome in spins, for the square root of the spins to come


@kernel
def measure_more(play: Play, tables: ndarray, summary: ndarray, clues: ndarray) -> None:
    state, pace = play.state, tables[play.state.board_number]
    own, rivals = nearness(play, pace, 0, 0, 0, state.position[0]), 0.0
    for other in range(1, play.rules.players):
        rivals += odds(nearness(play, pace, other, 0, 0, state.position[other]))
    food_delay = 0.0
    if state.food > 0:
        food_delay = delay(play, pace, state.food, 0, -1, state.position[state.food]) / rivals

    at = put(summary, 0, -own / _FAR)
    at = put(summary, at, -math.log(rivals) / 2 / _FAR)
    at = put(summary, at, nearness(play, pace, 0, 1, 0, state.position[0]) - own)
    at = put(summary, at, nearness(play, pace, 0, 0, 1, state.position[0]) - own)
    at = put(summary, at, food_delay)
    at = put(summary, at, pace.food_risk)
    at = put(summary, at, pace.guest_risk)

    first, best = FIRST_ACTION[state.choice], -2 * _FAR
    options = remaining = options_of(play, state.choice)
    while remaining:
        option = bits.lowest(remaining)
        remaining = bits.without_lowest(remaining)
        clue = clues[first + option]
        near, harm = measure_option(play, pace, option, clue)
        clue[NEARNESS], best = near, max(best, near)
        clue[FOOD_DELAYS] = _SCALE * clue[FOOD_GAIN] * food_delay
        clue[GUESTS_DELAY] = _SCALE * harm / rivals
    at = put(summary, at, -best / _FAR)
    put(summary, at, odds(best) / (odds(best) + rivals))
    while options:
        clue = clues[first + bits.lowest(options)]
        options = bits.without_lowest(options)
        clue[NEARNESS] = _SCALE * (clue[NEARNESS] - best)


@inlined
def measure_option(play: Play, pace: Any, option: int, clue: ndarray) -> tuple[float, float]:
    """Seat 0's nearness after it, and the `delay` that it deals through another seat's guests."""
    state, choice = play.state, play.state.choice
    gain, square, harm = clue[GAIN] - clue[COST], destination(play, option), 0.0
    if choice == pieces.PICK_MOVER:
        gain, state.mover[0] = 0.0, option
    elif choice == pieces.PICK_RIVAL:
        prize = (1 - RACE_ODDS) * expected_guests(play, option + 1, RACE_PRIZE)
        harm = delay(play, pace, option + 1, prize, 0, play.rules.cellar)
    elif choice in (pieces.STEAL, pieces.CROWD, pieces.BURY) and option != DECLINE:
        owner = split_pair(option)[0]
        harm = delay(play, pace, owner, -1, 0, state.position[owner])
    elif choice == pieces.THIRTEEN and state.rival != NOBODY:
        opponent = max(state.turn if state.rival == 0 else state.rival, 0)
        probability = race_probability(play, LUCKY_SPIN * (option == MOVE_THIRTEEN))
        gain = probability * expected_guests(play, 0, RACE_PRIZE)
        prize = (1 - probability) * expected_guests(play, opponent, RACE_PRIZE)
        harm = delay(play, pace, opponent, prize, 0, square)
    return nearness(play, pace, 0, gain, clue[FOOD_GAIN], square), harm


@kernel
def nearness(play: Play, pace: Any, seat: int, guests: float, food: float, square: int) -> float:
    """Minus the log of a seat's turns to go, after it gains that much. A win is 0."""
    state = play.state
    missing = bits.count(needed(state, seat)) - guests
    food = min((state.food == seat) + food, 1)
    return -math.log1p(pace_at(pace.to_go[max(state.mover[seat], 0)], square, missing, food))


@inlined
def odds(near: float) -> float:
    """A seat that needs half as many turns is taken to win four times as often."""
    return math.exp(2 * near)


@kernel
def delay(play: Play, pace: Any, seat: int, guests: float, food: float, square: int) -> float:
    """The nearness that a seat loses by that gain, weighted by its odds."""
    before = nearness(play, pace, seat, 0, 0, play.state.position[seat])
    return odds(before) * (before - nearness(play, pace, seat, guests, food, square))


@kernel
def destination(play: Play, option: int) -> int:
    """Where an option leaves seat 0."""
    state, rules = play.state, play.rules
    if state.choice == pieces.PICK_SQUARE:
        square = option
    elif state.choice == pieces.THIRTEEN and option == MOVE_THIRTEEN and state.rival == NOBODY:
        square = ahead(play, state.position[0], LUCKY_SPIN)
    else:
        return state.position[0]
    return rules.cellar if rules.board[square] == pieces.GO_TO_STAIRS else square


@kernel
def race_probability(play: Play, steps: int) -> float:
    """Roughly how likely seat 0 is to win the race, if it goes that far and the other spins."""
    state, rules, side = play.state, play.rules, int(play.state.rival == 0)
    own = rules.race_length - state.race_steps[side] - steps
    theirs = max(rules.race_length - state.race_steps[1 - side], 0)
    if own <= 0:
        return 1.0
    stride = 0.0
    for face in range(rules.spinner_size):
        stride += rules.spinner[face] / rules.spinner_size
    lead = (theirs - own) / stride - 0.5
    return 1 / (1 + math.exp(-lead / (_RACE_SPREAD * math.sqrt(1 + (own + theirs) / stride))))
