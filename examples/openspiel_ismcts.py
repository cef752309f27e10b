"""OpenSpiel's information-set MCTS plays two-player Reunion against random play.

It searches only worlds that are resampled from what its seat knows.
"""

from typing import Any

import numpy as np
from open_spiel.python.algorithms import evaluate_bots, ismcts, mcts

import addams_env
from addams_env.openspiel import as_bot, load_game

GAMES, SIMULATIONS, WORLDS, PLAYOUTS = 60, 32, 4, 32

rng = np.random.RandomState(0)


class Playouts(mcts.RandomRolloutEvaluator):
    """Random playouts of a sampled world, in compiled code."""

    def evaluate(self, state: Any) -> np.ndarray:
        return state.node.as_batch().playouts(PLAYOUTS, rng.randint(2**31))[0]


game = load_game("family_reunion", players=2)
searcher = ismcts.ISMCTSBot(game, Playouts(), 1.0, SIMULATIONS, WORLDS, random_state=rng)
searcher.set_resampler(lambda state, seat: state.resample_from_infostate(seat, rng.random_sample))
wins = 0
for number in range(GAMES):
    seat = number % 2
    bots = {seat: searcher, 1 - seat: as_bot(addams_env.random_policy, game, 1 - seat, number)}
    wins += evaluate_bots.evaluate_bots(game.new_initial_state(), [bots[0], bots[1]], rng)[seat] > 0
print(f"wins {wins / GAMES:.1%} of {GAMES} games against random")
