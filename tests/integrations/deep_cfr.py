"""OpenSpiel's Deep CFR learns Five from the information-state tensor. It needs dm-tree."""

from open_spiel.python.pytorch.deep_cfr import DeepCFRSolver

from addams_agents import exploit_exactly
from addams_agents.solving.openspiel import from_openspiel
from addams_env.openspiel import load_game

game = load_game("card_game_hand", deck="2-1-1-1", hand_size=2, max_cycles=3)
solver = DeepCFRSolver(
    game,
    policy_network_layers=(32,),
    advantage_network_layers=(32,),
    num_iterations=8,
    num_traversals=150,
    learning_rate=3e-3,
    batch_size_advantage=128,
    batch_size_strategy=128,
    memory_capacity=20_000,
    policy_network_train_steps=600,
    advantage_network_train_steps=100,
    reinitialize_advantage_networks=False,
)
solver.solve()
learned, uniform = (
    exploit_exactly(game.game, policy).nash_conv
    for policy in (from_openspiel(solver, game), "random")
)
print(f"Deep CFR reaches a NashConv of {learned:.3f}, where uniform play has {uniform:.3f}")
assert learned < uniform / 2
