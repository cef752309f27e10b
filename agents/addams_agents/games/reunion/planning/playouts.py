"""Family Reunion: the rest of the spin is played out in many worlds, and then valued.

An option's static value is that of the position right after it, before its space is followed. In a
playout, each further choice takes the option with the best static value. Options that fall far
behind are dropped, so the budget goes to the close ones. Playing on into later spins adds more luck
than it adds knowledge.
"""

from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy import ndarray

from addams_agents.games.reunion.planning import features
from addams_agents.planning.planner import Planner, next_world
from addams_agents.planning.value import Value, reward_for, win_probability
from addams_env import Game
from addams_env.engine import bits, moves
from addams_env.engine.chance import RANDOM_PLAY_STREAM, next_below, reseed
from addams_env.engine.compile import inlined, kernel
from addams_env.engine.compile.intrinsics import copy_record
from addams_env.engine.contract import NONE, PLAYING, TRUNCATED, WON, Play
from addams_env.engine.seeds import child_seed
from addams_env.games.reunion import rules
from addams_env.games.reunion.actions import FIRST_ACTION

_PLAYOUT, _STATIC = range(2)  # the scratch states
_STATIC_WORTH = 4  # in worlds: a static value has hardly any luck, but is rougher than a playout
_FAR_BEHIND = 0.5  # in reward after one world; the margin shrinks as the noise does
_EXAMPLE_PLAYOUTS, _EXAMPLE_SPINS = 4, 4


class Space(NamedTuple):
    value: Value
    states: ndarray  # for a playout, and for a static value
    totals: ndarray  # for each option: its rewards so far or, once dropped, how far behind it was

    @classmethod
    def of(cls, game: Game, value: Value) -> "Space":
        return cls(value, np.empty(2, game.state_type), np.empty(bits.MAX_MEMBERS))


@kernel
def search(
    space: Space,
    play: Play,
    observation: ndarray,
    nodes: int,
    probabilities: ndarray,
    values: ndarray,
) -> None:
    options, first = play.state.options, FIRST_ACTION[play.state.choice]
    trial, totals = _in(play, space.states[_PLAYOUT]), space.totals
    moves.fill_zeros(totals)
    running, worlds, best = options, 0, 0
    while worlds == 0 or (nodes > 0 and bits.count(running) > 1):
        is_static = worlds == 0
        if not is_static:
            next_world(play, observation)
        weight = _STATIC_WORTH if is_static else 1
        worlds, best, untried = worlds + weight, bits.lowest(running), running
        while untried:
            option, untried = bits.lowest(untried), bits.without_lowest(untried)
            copy_record(trial.state, play.state)
            choose(trial, option)
            nodes -= 1 if is_static else 1 + _play_on(trial, space, 0)
            totals[option] += weight * _value(trial, 0, space.value)
            best = option if totals[option] > totals[best] else best
        for option in range(bits.MAX_MEMBERS):
            behind = totals[best] - totals[option]
            if bits.has(running, option) and behind > _FAR_BEHIND * np.sqrt(worlds):
                running, totals[option] = bits.without(running, option), behind / worlds
    probabilities[first + best] = 1
    for option in range(bits.MAX_MEMBERS):
        if bits.has(running, option):
            values[first + option] = totals[option] / worlds
        elif bits.has(options, option):
            loss = reward_for(0.0, play.rules.players)
            values[first + option] = max(totals[best] / worlds - totals[option], loss)


def _in(play: Play, state: Any) -> Play:
    return Play(state, play.rules, play.max_cycles, None, None)


_in = kernel(_in, inline="always")  # Numba can't return records in a tuple


@kernel
def choose(play: Play, option: int) -> None:
    """It stops before the space is followed, so that no square is picked for its luck."""
    choice, play.state.choice = play.state.choice, NONE
    rules.carry_out(play, choice, option)


@kernel
def _play_on(play: Play, space: Space, spins: int) -> int:
    """Through the rest of this spin, and so many more. Returns the nodes that it cost."""
    state, nodes = play.state, 0
    until = Play(state, play.rules, state.cycles + spins, None, None)
    while state.status == PLAYING:
        if state.choice != NONE:
            nodes += bits.count(state.options)
            choose(play, best_option(play, space))
        rules.play_to_choice(until)
    if state.status == TRUNCATED:  # by `until` alone
        state.status = PLAYING
    return nodes + spins


@kernel
def best_option(play: Play, space: Space) -> int:
    """The option with the best static value for the seat that is asked."""
    after, options = _in(play, space.states[_STATIC]), play.state.options
    best, best_value = 0, -np.inf
    while options:
        copy_record(after.state, play.state)
        choose(after, bits.lowest(options))
        value = _value(after, play.state.player, space.value)
        if value > best_value:
            best, best_value = bits.lowest(options), value
        options = bits.without_lowest(options)
    return best


@kernel
def _value(play: Play, viewer: int, value: Value) -> float:
    if play.state.status == WON:
        return moves.reward_of(play, viewer)
    count = features.write_features(play, viewer, value.features)
    return reward_for(win_probability(value, count), play.rules.players)


@kernel
def write_example(space: Space, play: Play, found: float) -> float:
    return make_example(space, play)[0]


@kernel
def make_example(space: Space, play: Play) -> tuple[float, int]:
    """Writes a position's features, and returns its reward and the nodes that it cost.

    The value is asked about poor options too, and about every seat and moment of a round.
    """
    state, players = play.state, play.rules.players
    option = bits.nth(state.options, _below(play, bits.count(state.options)))
    choose(play, option if _below(play, 2) else best_option(play, space))
    if _below(play, 2):
        _play_on(play, space, _below(play, players + 1))
    viewer = _below(play, players) if _below(play, 2) else 0
    trial, total, nodes = _in(play, space.states[_PLAYOUT]), 0.0, 0
    for playout in range(_EXAMPLE_PLAYOUTS):
        copy_record(trial.state, state)
        reseed(trial.state, child_seed(state.seed, playout))
        nodes += _play_on(trial, space, _EXAMPLE_SPINS)
        total += _value(trial, viewer, space.value)
    features.write_features(play, viewer, space.value.features)
    return total / _EXAMPLE_PLAYOUTS, nodes


@inlined
def _below(play: Play, limit: int) -> int:
    return next_below(play.state, RANDOM_PLAY_STREAM, limit)


class ReunionPlanner(Planner):
    default_nodes = 2_000
    training: ClassVar[dict[str, Any]] = {
        **Planner.training,
        "search": {"nodes": 1, "playing_nodes": 64},
        "learning": {"gae_lambda": 0.0},  # an example's position isn't one of the game being played
    }
    row_count = features.ROWS
    needed_options = ("players", "edition")  # the features name squares

    search, write_example = staticmethod(search), staticmethod(write_example)

    def __init__(self, game: Game) -> None:
        super().__init__(game)
        self.feature_count = features.feature_count(game.players)

    def workspace(self, value: Value, nodes: int) -> Space:
        return Space.of(self.game, value)
