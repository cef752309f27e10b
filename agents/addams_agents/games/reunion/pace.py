"""A seat's pace: how many more turns it can expect to need, on one board of Family Reunion.

It comes from value iteration on a simpler game. One seat plays alone, every guest is as common as
the next, and the others appear only as steady probabilities of losing the Food or a guest.
"""

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from addams_agents.games.reunion.prospects import RACE_ODDS
from addams_env import Game
from addams_env.engine.compile import compiled, inlined
from addams_env.games.reunion import state as pieces
from addams_env.games.reunion.state import GUESTS, INVITED, LUCKY_SPIN, MOVERS, RACE_PRIZE

_SHAPE = pieces.MAX_SPACES, INVITED + 1, 2  # by square, guests missing, and holding the Food
PACE = np.dtype(
    [
        ("to_go", np.float32, (MOVERS, *_SHAPE)),  # counted from the end of a seat's turn
        ("food_risk", np.float32),  # these two in one round of the others' turns
        ("guest_risk", np.float32),
    ]
)
_DISCOUNT = 0.98  # keeps the count finite where a seat can't win
_TOLERANCE, _MOST_SWEEPS = 0.02, 200
_TAKES_FOOD = 0.6  # how often another seat uses a 13 or a Trap Door for that
_FINDS_GUEST = 0.6  # how often a steal finds a needed guest


@functools.lru_cache(maxsize=4)
def paces(game: Game) -> ndarray:
    """A `PACE` for each of the game's boards."""
    found = np.zeros(len(game.rules), PACE)
    solve = compiled(_solve, game.code.sources, game.code.label)
    for board in range(len(found)):  # one at a time, so that Ctrl-C is seen
        solve(game.rules[board : board + 1], found[board : board + 1], np.zeros(_SHAPE, np.float32))
    return found


@inlined
def pace_at(to_go: ndarray, square: int, missing: float, food: float) -> float:
    """`to_go` is squares x guests missing x Food. A fraction of either is its probability."""
    missing = min(max(missing, 0.0), INVITED)
    low = min(int(missing), INVITED - 1)
    part = missing - low
    hungry = (1 - part) * to_go[square, low, 0] + part * to_go[square, low + 1, 0]
    fed = (1 - part) * to_go[square, low, 1] + part * to_go[square, low + 1, 1]
    return hungry + food * (fed - hungry)


def _solve(boards: ndarray, found: ndarray, landings: ndarray) -> None:
    """`landings` is like a mover's `to_go`, but from before the square's space is followed."""
    for board in range(len(boards)):
        rules, pace = boards[board], found[board]
        others = rules.players - 1
        food = _share(rules, pieces.GRANNY) + _share(rules, pieces.TAKE_FOOD)
        food += _TAKES_FOOD * _share(rules, pieces.TRAP_DOOR)
        for face in range(rules.spinner_size):
            food += _TAKES_FOOD * (rules.spinner[face] == LUCKY_SPIN) / rules.spinner_size
        pace.food_risk = 1 - (1 - min(food, 1)) ** others
        attacks = _share(rules, pieces.BURY_GUEST) + _share(rules, pieces.STEAL_GUEST)
        pace.guest_risk = min(attacks + others / rules.spaces, 1)
        for mover in range(MOVERS):
            for square in range(len(landings)):
                for missing in range(INVITED + 1):
                    landings[square, missing, 0] = landings[square, missing, 1] = 0
            for _ in range(_MOST_SWEEPS):
                if _sweep(rules, pace, mover, landings) < _TOLERANCE:
                    break


@inlined
def _share(rules: Any, instruction: int) -> float:
    """The share of all landings in which a space or its Thing card gives this instruction."""
    cards = spaces = 0.0
    for kind in range(rules.thing_kinds):
        cards += (rules.thing_effect[kind] == instruction) * rules.thing_copies[kind]
    for square in range(rules.spaces):
        space = rules.board[square]
        spaces += cards / rules.thing_count if space == pieces.THING else space == instruction
    return spaces / rules.spaces


class _Place(NamedTuple):
    """Where the lone seat stands."""

    mover: int
    square: int
    missing: int  # guests
    food: int


@inlined
def _sweep(rules: Any, pace: Any, mover: int, landings: ndarray) -> float:
    """Improve every count once, backwards round the board. Returns the largest change."""
    to_go, change = pace.to_go[mover], 0.0
    for missing in range(INVITED + 1):
        for food in range(2 if missing else 1):  # with both, it has won
            best = np.inf  # of a Trap Door's exits, but for those that could lead back to it
            for square in range(rules.spaces):
                if rules.board[square] not in (pieces.TRAP_DOOR, pieces.THING):
                    best = min(best, landings[square, missing, food])
            for square in range(np.int64(rules.spaces) - 1, -1, -1):
                place = _Place(mover, square, missing, food)
                count = 1 + _DISCOUNT * _spin(rules, pace, landings, place)
                change = max(change, abs(count - to_go[square, missing, food]))
                to_go[square, missing, food] = count
                landings[square, missing, food] = _land(rules, to_go, place, best)
    return change


@inlined
def _spin(rules: Any, pace: Any, landings: ndarray, place: _Place) -> float:
    """The others play, and then this seat spins."""
    mover, square, missing, food = place
    to_go, crowd = pace.to_go[mover], (rules.players - 1) / rules.spaces
    lacking = missing + (pace.guest_risk * (INVITED - missing) - crowd * missing) / INVITED
    kept, total = food * (1 - pace.food_risk), 0.0
    for face in range(rules.spinner_size):
        spin = rules.spinner[face]
        passing = (rules.to_pick_up[square] < spin) * missing / GUESTS
        count = pace_at(landings, (square + spin) % rules.spaces, lacking - passing, kept)
        total += min(count, pace_at(to_go, square, lacking, 1.0)) if spin == LUCKY_SPIN else count
    return total / rules.spinner_size


@inlined
def _land(rules: Any, to_go: ndarray, place: _Place, best: float) -> float:
    mover, square, missing, food = place
    if rules.board[square] != pieces.THING:
        return _obey(rules, to_go, place, best, rules.board[square], 1)
    total = 0.0
    for kind in range(rules.thing_kinds):
        there, effect, amount = square, rules.thing_effect[kind], rules.thing_amount[kind]
        if effect == pieces.MOVE:
            there = (square + amount) % rules.spaces
            effect = rules.board[there]
        elif effect == pieces.GO_TO:
            effect = amount
        count = _obey(rules, to_go, _Place(mover, there, missing, food), best, effect, amount)
        total += rules.thing_copies[kind] * count
    return total / rules.thing_count


@inlined
def _obey(
    rules: Any, to_go: ndarray, place: _Place, best: float, instruction: int, amount: int
) -> float:
    mover, square, missing, food = place
    gain, delay = 0.0, 0
    if instruction == pieces.TRAP_DOOR:
        return best
    if instruction == mover or instruction == pieces.CEMETERY:
        gain = 1.0
    elif instruction < MOVERS or instruction == pieces.PICK_UP_GUEST:
        gain = _drawn(missing, 1)
    elif instruction == pieces.DRAW_GUESTS:
        gain = _drawn(missing, amount)
    elif instruction == pieces.FLIP_COIN:
        gain = (_drawn(missing, 1) + _drawn(missing, 2)) / 2
    elif instruction == pieces.GO_TO_STAIRS:
        gain, square = RACE_ODDS * _drawn(missing, RACE_PRIZE), rules.cellar
    elif instruction == pieces.STEAL_GUEST:
        gain = _FINDS_GUEST
    elif instruction == pieces.LOSE_GUEST:
        gain = -1.0
    elif instruction in (pieces.GRANNY, pieces.TAKE_FOOD, pieces.RETURN_FOOD):
        food = int(instruction != pieces.RETURN_FOOD)
    elif instruction in (pieces.BED_OF_NAILS, pieces.SPIN_AGAIN):
        delay = 1 if instruction == pieces.BED_OF_NAILS else -1
    return max(pace_at(to_go, square, missing - gain, food) + delay, 0.0)


@inlined
def _drawn(missing: int, cards: int) -> float:
    """The needed guests among that many cards."""
    return missing * (1 - (1 - 1 / GUESTS) ** cards)
