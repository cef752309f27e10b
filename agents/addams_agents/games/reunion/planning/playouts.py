"""Family Reunion: the rest of the spin is played out in many worlds, and then valued.

A glance is the value right after an option, before its space. In a playout, each further choice
takes the option that is best at a glance. Options that fall far behind are dropped, so the budget
goes to the close ones. Playing on into later spins adds more luck than it adds knowledge.
"""

from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy import ndarray

from addams_agents.games.reunion.planning import features
from addams_agents.planning.planner import Planner, next_world
from addams_agents.planning.value import Value, reward_for, win_chance
from addams_env import Game
from addams_env.engine import bits, moves
from addams_env.engine.chance import RANDOM_PLAY_STREAM, next_below, reseed
from addams_env.engine.compile import inlined, kernel
from addams_env.engine.compile.intrinsics import copy_record
from addams_env.engine.contract import NONE, PLAYING, TRUNCATED, WON, Play
from addams_env.engine.seeds import child_seed
from addams_env.games.reunion import rules
from addams_env.games.reunion.actions import FIRST_ACTION

_PLAYOUT, _GLANCE = range(2)  # the scratch states
_GLANCE_WORTH = 4  # in worlds: a glance has hardly any luck, but rougher than a playout
_FAR_BEHIND = 0.5  # in reward after one world; the margin shrinks as the noise does
_LESSON_PLAYOUTS, _LESSON_SPINS = 4, 4


class ReunionSpace(NamedTuple):
    value: Value
    states: ndarray
    totals: ndarray  # for each option: its rewards so far or, once dropped, how far behind it was


Space = ReunionSpace  # compiled code is cached under the longer name


@kernel
def search(
    space: Space, play: Play, observation: ndarray, nodes: int, chances: ndarray, values: ndarray
) -> None:
    options, first = play.state.options, FIRST_ACTION[play.state.choice]
    trial, totals = _in(play, space.states[_PLAYOUT]), space.totals
    moves.fill_zeros(totals)
    running, worlds, best = options, 0, 0
    while worlds == 0 or (nodes > 0 and bits.count(running) > 1):
        is_glance = worlds == 0
        if not is_glance:
            next_world(play, observation)
        weight = _GLANCE_WORTH if is_glance else 1
        worlds, best, untried = worlds + weight, bits.lowest(running), running
        while untried:
            option, untried = bits.lowest(untried), bits.without_lowest(untried)
            copy_record(trial.state, play.state)
            _choose(trial, option)
            nodes -= 1 if is_glance else 1 + _play_on(trial, space, 0)
            totals[option] += weight * _value(trial, 0, space.value)
            best = option if totals[option] > totals[best] else best
        for option in range(bits.MAX_MEMBERS):
            behind = totals[best] - totals[option]
            if bits.has(running, option) and behind > _FAR_BEHIND * np.sqrt(worlds):
                running, totals[option] = bits.without(running, option), behind / worlds
    chances[first + best] = 1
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
def _choose(play: Play, option: int) -> None:
    """It stops before the space is followed, so that a glance can't pick a square by its luck."""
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
            _choose(play, _favourite(play, space))
        rules.play_to_choice(until)
    if state.status == TRUNCATED:  # by `until` alone
        state.status = PLAYING
    return nodes + spins


@kernel
def _favourite(play: Play, space: Space) -> int:
    """The option that looks best, at a glance, for the seat that is asked."""
    glance, options = _in(play, space.states[_GLANCE]), play.state.options
    best, best_value = 0, -np.inf
    while options:
        copy_record(glance.state, play.state)
        _choose(glance, bits.lowest(options))
        value = _value(glance, play.state.player, space.value)
        if value > best_value:
            best, best_value = bits.lowest(options), value
        options = bits.without_lowest(options)
    return best


@kernel
def _value(play: Play, viewer: int, value: Value) -> float:
    if play.state.status == WON:
        return moves.reward_of(play, viewer)
    count = features.write_features(play, viewer, value.features)
    return reward_for(win_chance(value, count), play.rules.players)


@kernel
def write_lesson(space: Space, play: Play, found: float) -> float:
    """The value is asked about poor options too, and about every seat and moment of a round."""
    state, players = play.state, play.rules.players
    option = bits.nth(state.options, _below(play, bits.count(state.options)))
    _choose(play, option if _below(play, 2) else _favourite(play, space))
    if _below(play, 2):
        _play_on(play, space, _below(play, players + 1))
    viewer = _below(play, players) if _below(play, 2) else 0
    trial, total = _in(play, space.states[_PLAYOUT]), 0.0
    for playout in range(_LESSON_PLAYOUTS):
        copy_record(trial.state, state)
        reseed(trial.state, child_seed(state.seed, playout))
        _play_on(trial, space, _LESSON_SPINS)
        total += _value(trial, viewer, space.value)
    features.write_features(play, viewer, space.value.features)
    return total / _LESSON_PLAYOUTS


@inlined
def _below(play: Play, limit: int) -> int:
    return next_below(play.state, RANDOM_PLAY_STREAM, limit)


class ReunionPlanner(Planner):
    default_nodes = 2_000
    training: ClassVar[dict[str, Any]] = {
        "network": {"layers": [64, 32]},
        "search": {"nodes": 1, "playing_nodes": 64},
        "ppo": {"gae_lambda": 0.0},  # a lesson's position isn't one of the game being played
    }
    row_count = features.ROWS
    needed_options = ("players", "edition")  # the features name squares

    space_type = Space
    search, write_lesson = staticmethod(search), staticmethod(write_lesson)

    def __init__(self, game: Game) -> None:
        super().__init__(game)
        self.feature_count = features.feature_count(game.players)

    def workspace(self, value: Value, nodes: int) -> Space:
        return Space(value, np.empty(2, self.game.state_type), np.empty(bits.MAX_MEMBERS))
