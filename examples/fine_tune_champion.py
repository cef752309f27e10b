"""Start from the champion, and fit it to a board that it has never seen."""

import tempfile
from pathlib import Path

import addams_agents
from addams_agents.training.config import load_config
from addams_agents.training.trainer import train

BOARD = Path(__file__).parents[1] / "configs" / "midnight_crypt.toml"

config = load_config(
    game="family_reunion",
    options={"players": 2, "edition": BOARD},
    init="champion",  # this also settles the network's inputs and layers
    steps=1_500_000,
    learning={"learning_rate": 0.001},  # gently, to keep what it knows
    ppo={"entropy": 0.01},
    evaluation={"times": 3},
)
with tempfile.TemporaryDirectory() as folder:
    run = train(config, folder)
    for rival in ("heuristic", "random"):
        result = addams_agents.evaluate(config.build_game(), run.best, rival, games=20_000)
        print(f"wins {result.win_rate:.1%} of {result.games} games against {rival}")
