"""Solve a small game with OpenSpiel's CFR+, and rate its policy in our arena."""

import pyspiel

import addams_agents
import addams_env.openspiel  # noqa: F401  (registers the games)
from addams_agents.solving.openspiel import from_openspiel

ROUNDS = 40

game = pyspiel.load_game(
    "addams_card_game_hand", {"deck": "2-1-1-1", "hand_size": 2, "max_cycles": 3}
)
solver = pyspiel.CFRPlusSolver(game)
for done in range(1, ROUNDS + 1):
    solver.evaluate_and_update_policy()
    if done % 10 == 0:
        print(f"round {done}: NashConv {pyspiel.nash_conv(game, solver.average_policy()):.4f}")

policy = from_openspiel(solver.average_policy(), game)  # `policy.save(path)` gives it a name
print(addams_agents.exploit_exactly(game.game, policy))
print(addams_agents.evaluate(game.game, policy, "random", games=2000))
