"""OpenSpiel's information-set MCTS plays two-player Reunion against random play.

It searches only worlds that are resampled from what its seat knows.
"""

from typing import Any

import numpy as np
from open_spiel.python.algorithms import ismcts, mcts

import addams_env
from addams_env.openspiel import as_bot, load_game

GAMES, SIMULATIONS, WORLDS, PLAYOUTS = 200, 40, 8, 200
EXPLORATION = 0.2

rng = np.random.RandomState(0)


class Playouts(mcts.RandomRolloutEvaluator):
    """Random playouts of a sampled world, in compiled code."""

    def evaluate(self, state: Any) -> np.ndarray:
        return state.node.as_batch().playouts(PLAYOUTS, rng.randint(2**31))[0]


game = load_game("family_reunion", players=2)
searcher = ismcts.ISMCTSBot(game, Playouts(), EXPLORATION, SIMULATIONS, WORLDS, random_state=rng)
searcher.set_resampler(lambda state, seat: state.resample_from_infostate(seat, rng.random_sample))
wins = 0
for number in range(GAMES):
    seat = number % 2
    bots = {seat: searcher, 1 - seat: as_bot(addams_env.random_policy, game, 1 - seat, number)}
    state = game.new_initial_state()
    while not state.is_terminal():
        if state.is_chance_node():
            outcomes, probabilities = zip(*state.chance_outcomes(), strict=True)
            state.apply_action(rng.choice(outcomes, p=probabilities))
        else:
            state.apply_action(bots[state.current_player()].step(state))
    wins += state.returns()[seat] > 0
print(f"wins {wins / GAMES:.1%} of {GAMES} games against random")
