"""Teaches the value of our board another one, in a few seconds of self-play.

Only the first layer's rows change. Every machine gets the same weights, since there is one thread,
a fixed seed and a budget of nodes, and no step depends on the processor or its maths library.
"""

from collections.abc import Mapping

import numpy as np
from numpy import ndarray

from addams_agents.games.reunion.planning import features
from addams_agents.games.reunion.planning.playouts import Space, best_option, choose, make_example
from addams_agents.planning.descent import Descent, descend
from addams_agents.planning.value import FIRST_LAYER, Value, probability_for
from addams_env import load_edition
from addams_env.engine import contract, moves
from addams_env.engine.chance import reseed
from addams_env.engine.compile import inlined
from addams_env.engine.compile.cache import source_of
from addams_env.engine.compile.intrinsics import copy_record
from addams_env.engine.contract import PLAYING, Play
from addams_env.engine.seeds import child_seed
from addams_env.game import Game
from addams_env.games.reunion import rules
from addams_env.runtime.binding import RowRange, Setup, bind
from addams_env.runtime.threads import share

_ROUNDS, _NODES_PER_ROUND = 50, 100_000  # the learning rate falls from round to round
_NODES_PER_STEP = 8  # about what a step of descent costs
_MAX_SPINS = 2_000
_SEED = np.uint64(0)


def fine_tuned(game: Game, tensors: Mapping[str, ndarray]) -> dict[str, ndarray]:
    """The `tensors` of our edition's value, for the one board of `game`."""
    rows = tensors[FIRST_LAYER].astype(np.float32)
    for table in features.BY_SQUARE:  # every square starts as the average of ours
        ours = np.moveaxis(table, -1, 0)[: len(load_edition().board)]
        total = np.cumsum(rows[ours], axis=0)[-1]  # in order, which `sum` doesn't promise
        rows[table] = total[..., None, :] / len(ours)
    value = Value.of({**tensors, FIRST_LAYER: rows}, features.ROWS)
    descent = Descent.of(tensors, features.feature_count(game.players))
    loop = bind(_play_rounds, game.code, (source_of(descend),))
    space, states = Space.of(game, value), np.empty(2, game.state_type)
    share(
        loop, _ROUNDS, 1, _NODES_PER_ROUND, (game.rules, _MAX_SPINS, None, space, descent, states)
    )
    return {**tensors, FIRST_LAYER: np.hstack(list(value.rows))}


def _play_rounds(
    rounds: RowRange, setup: Setup, space: Space, descent: Descent, states: ndarray
) -> None:
    """`states` has room for a game and an example. The features count seat 0's knowledge alone."""
    play, example = Play(states[0], *setup), Play(states[1], *setup)
    for number in range(rounds.start, rounds.stop):
        seed, rate, nodes = child_seed(_SEED, number), 1 - number / _ROUNDS, 0
        while nodes < _NODES_PER_ROUND:
            moves.clear(play, child_seed(seed, nodes))
            contract.deal(play)
            while play.state.status == PLAYING and nodes < _NODES_PER_ROUND:
                if play.state.player == 0:
                    copy_record(example.state, play.state)
                    reseed(example.state, child_seed(play.state.seed, nodes))
                    nodes += _learn_from(example, space, descent, rate)
                choose(play, best_option(play, space))
                rules.play_to_choice(play)
            nodes += play.state.cycles // _NODES_PER_STEP


@inlined
def _learn_from(play: Play, space: Space, descent: Descent, rate: float) -> int:
    """Returns the nodes that it cost."""
    reward, nodes = make_example(space, play)
    if play.state.status == PLAYING:
        descend(space.value, descent, probability_for(reward, play.rules.players), rate)
    return nodes + _NODES_PER_STEP
