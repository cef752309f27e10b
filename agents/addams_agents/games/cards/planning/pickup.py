"""`card_game_pickup`: alpha-beta with iterative deepening. All others play against seat 0."""

from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy import ndarray

from addams_agents.games.cards.planning import features
from addams_agents.games.cards.planning.worlds import enter_world, world_count
from addams_agents.planning.planner import Planner
from addams_agents.planning.value import Value, reward_for, win_probability
from addams_env import Game
from addams_env.engine import contract, moves
from addams_env.engine.compile import inlined, kernel
from addams_env.engine.compile.intrinsics import copy_record
from addams_env.engine.contract import PLAYING, Play, State
from addams_env.engine.seeds import mix
from addams_env.games.cards.rules import is_live
from addams_env.games.cards.state import CARDS, LOSER_FIRST, WINNER_FIRST

_MAX_DEPTH = 64  # takings
_GROWTH = (1.6, 2.5, 4.0)  # of the nodes, if the next round looks 1, 2 or 3 takings further
_HASTE = 1e-3  # makes an early win better than a late one
_EITHER_ORDER = WINNER_FIRST + LOSER_FIRST
_REMEMBERED = 2**13
_KNOWN = np.dtype([("key", np.int64), ("value", np.float64)])
_FRAME = np.dtype(
    [
        ("low", np.float64),  # the reward that seat 0 is sure of
        ("high", np.float64),  # and that the others can hold it to
        ("tried", np.int64),
        ("order", np.int64),  # being tried
        ("favourite", np.int64),  # the last order to do well at this depth, which is tried first
    ]
)


class Space(NamedTuple):
    value: Value
    states: ndarray  # these two along the line being searched
    frames: ndarray
    recent: ndarray


@kernel
def search(
    space: Space,
    play: Play,
    observation: ndarray,
    nodes: int,
    probabilities: ndarray,
    values: ndarray,
) -> None:
    worlds = world_count(play, nodes)
    for world in range(worlds):
        enter_world(play, observation, world)
        winner_first, loser_first = _deepen(play, space, nodes // worlds)
        values[WINNER_FIRST] += winner_first / worlds
        values[LOSER_FIRST] += loser_first / worlds
    probabilities[WINNER_FIRST] = values[WINNER_FIRST] >= values[LOSER_FIRST]
    probabilities[LOSER_FIRST] = values[LOSER_FIRST] >= values[WINNER_FIRST]


@inlined
def _deepen(play: Play, space: Space, nodes: int) -> tuple[float, float]:
    """Each order's value, at the greatest depth that the budget pays for."""
    for depth in range(_MAX_DEPTH):
        space.frames[depth].favourite = WINNER_FIRST
    depth, spent = 1, 0
    while True:
        winner_first, cost = _alpha_beta(play, space, WINNER_FIRST, depth)
        loser_first, other_cost = _alpha_beta(play, space, LOSER_FIRST, depth)
        cost += other_cost
        spent += cost
        step = 0
        while step < len(_GROWTH) and spent + cost * _GROWTH[step] <= nodes:
            step += 1
        depth += step
        if step == 0 or depth >= _MAX_DEPTH:
            return winner_first, loser_first


@kernel
def _alpha_beta(play: Play, space: Space, order: int, horizon: int) -> tuple[float, int]:
    """The value of taking the table in that order, and the nodes that it cost to find."""
    states, frames = space.states, space.frames
    copy_record(states[0], play.state)
    frame, depth, nodes = frames[0], 0, 0
    frame.low, frame.high, frame.tried, frame.order = -np.inf, np.inf, 1, _EITHER_ORDER - order
    while True:
        frame = frames[depth]
        if frame.tried < 2 and frame.low < frame.high:
            frame.order = _EITHER_ORDER - frame.order if frame.tried else frame.favourite
            frame.tried += 1
            after = Play(states[depth + 1], play.rules, play.max_cycles, None, None)
            copy_record(after.state, states[depth])
            _take(after, frame.order)
            nodes += 1
            if after.state.status == PLAYING and depth + 1 < horizon:
                depth += 1
                below = frames[depth]
                below.low, below.high, below.tried = frame.low, frame.high, 0
                continue
            nodes += _play_out_piles(after)
            value = _value(after, space)
        elif depth == 0:
            return frame.low, nodes
        else:
            value = frame.low if states[depth].player == 0 else frame.high
            depth -= 1
            frame = frames[depth]
        if states[depth].player == 0 and value > frame.low:
            frame.low, frame.favourite = value, frame.order
        elif states[depth].player != 0 and value < frame.high:
            frame.high, frame.favourite = value, frame.order


@kernel
def _take(play: Play, order: int) -> None:
    contract.act(play, order)


@inlined
def _play_out_piles(play: Play) -> int:
    """Until a pile has come round, no order changes a duel, so one line stands for them all."""
    state, shortest, live, takings = play.state, CARDS, 0, 0
    for seat in range(play.rules.players):
        if _has_cards(state, seat):
            shortest, live = min(shortest, state.pile_size[seat]), live + 1
    cards = shortest * live
    while cards > 0 and state.status == PLAYING:
        _take(play, WINNER_FIRST)
        cards -= state.table_size
        takings += 1
    return takings


@inlined
def _value(play: Play, space: Space) -> float:
    """Many lines end with the same cards in each seat, so recent values are remembered."""
    if play.state.status != PLAYING:
        return moves.reward_of(play, 0) * (1 + _HASTE / (1 + play.state.cycles))
    key = features.holdings_key(play)
    known = space.recent[mix(np.uint64(key)) % np.uint64(_REMEMBERED)]
    if known.key != key:
        known.key, known.value = key, _learned_value(play, space.value)
    return known.value


@kernel
def _learned_value(play: Play, value: Value) -> float:
    """A search leans to its own seat, so training would drift unless all seats' added up to 1."""
    own = total = 0.0
    for seat in range(play.rules.players):
        if _has_cards(play.state, seat):
            total += win_probability(value, features.write_holdings(play, seat, 0, value.features))
        own = total if seat == 0 else own
    return reward_for(own / total, play.rules.players)


@inlined
def _has_cards(state: State, seat: int) -> bool:
    return is_live(state, seat) or seat == state.taker


@kernel
def write_example(space: Space, play: Play, found: float) -> float:
    features.write_holdings(play, 0, 0, space.value.features)
    return found


class PickupPlanner(Planner):
    default_nodes = 60_000
    training: ClassVar[dict[str, Any]] = {
        "network": {"layers": [32, 32]},
        "search": {"nodes": 200, "playing_nodes": 600},
        "learning": {"gae_lambda": 0.9},
    }
    row_count = features.PICKUP_ROWS

    search, write_example = staticmethod(search), staticmethod(write_example)

    def __init__(self, game: Game) -> None:
        super().__init__(game)
        self.feature_count = features.holding_features(game.players)

    def workspace(self, value: Value, nodes: int) -> Space:
        states = np.empty(_MAX_DEPTH + 1, self.game.state_type)
        return Space(value, states, np.empty(_MAX_DEPTH, _FRAME), np.zeros(_REMEMBERED, _KNOWN))
