"""Usage: python -m benchmarks.speed PEERS_PYTHON. Run it on an otherwise idle machine."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import rich.progress

import addams_env
from benchmarks.speed import commands, footprint, report, stepping, training
from benchmarks.speed.timing import SIZES, best

TABLES = [
    *((name, players) for name in addams_env.GAMES[:3] for players in (2, 4)),
    *(("family_reunion", players) for players in (2, 4, 6)),
]
PASSES = 3
OWN_EDITION = Path(__file__).parents[2] / "configs" / "midnight_crypt.toml"


def measure_game(name: str, players: int) -> dict[str, Any]:
    game = addams_env.game(name, players=players)
    has_choices = name != "card_game"
    return {
        "observation": game.observation_layout.size,
        "one_thread": {size: stepping.batch(game, size, threads=1) for size in SIZES},
        "batch": {size: stepping.batch(game, size) for size in SIZES},
        "champion": stepping.champion(game) if has_choices else None,
        "vector": {size: stepping.vector(game, size) for size in SIZES},
        "sb3": {size: stepping.sb3(game, size) for size in SIZES},
        "evaluation": stepping.evaluation(game),
        "share": training.environment_share(game) if has_choices else None,
        "train": training.train_rate(game) if has_choices else None,
        "table": stepping.table(game),
        "aec": stepping.aec(game),
        "parallel": stepping.parallel(game),
        "gym": stepping.gym(game),
        "clone": {size: stepping.clone(game, size) for size in SIZES},
        "search": stepping.search(game) if has_choices else None,
    }


def measure_rates(peers_python: str, label: str) -> dict[str, Any]:
    peers = subprocess.run(
        [peers_python, "-m", "benchmarks.speed.peers"], check=True, stdout=subprocess.PIPE
    )
    headliners = [addams_env.game(name) for name in ("card_game_hand", "family_reunion")]
    return {
        "peers": json.loads(peers.stdout.splitlines()[-1]),
        "million": {game.name: stepping.batch(game, footprint.MILLION) for game in headliners},
        "commands": {game.name: commands.measure(game) for game in headliners},
        "edition": stepping.batch(addams_env.game("family_reunion", edition=OWN_EDITION), 4096),
        "games": {table: measure_game(*table) for table in rich.progress.track(TABLES, label)},
        "connect_four": training.connect_four_rate(),
    }


def main(peers_python: str) -> None:
    passes = [measure_rates(peers_python, f"Pass {n + 1} of {PASSES}") for n in range(PASSES)]
    largest = {"card_game_pickup": 4, "family_reunion": 6}
    results = best(passes) | {
        "first_step": {name: footprint.first_step_seconds(name) for name in largest},
        "help": footprint.help_seconds(),
        "bytes": {name: footprint.bytes_per_game(name, n) for name, n in largest.items()},
    }
    print(report.publish(results))


if __name__ == "__main__":
    main(*sys.argv[1:])
