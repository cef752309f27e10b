"""Usage: python -m benchmarks.speed PEERS_PYTHON. Run it on an otherwise idle machine."""

import json
import subprocess
import sys
from typing import Any

import rich.progress

import addams_env
from benchmarks.speed import footprint, report, stepping, training
from benchmarks.speed.timing import SIZES

TABLES = [
    *((name, players) for name in addams_env.GAMES[:3] for players in (2, 4)),
    *(("family_reunion", players) for players in (2, 4, 6)),
]


def measure_game(name: str, players: int) -> dict[str, Any]:
    game = addams_env.game(name, players=players)
    has_choices = name != "card_game"
    return {
        "game": name,
        "players": players,
        "observation": game.observation_layout.size,
        "batch": {size: stepping.batch(game, size) for size in SIZES},
        "one_thread": {size: stepping.batch(game, size, threads=1) for size in SIZES},
        "aec": stepping.aec(game),
        "parallel": stepping.parallel(game),
        "gym": stepping.gym(game),
        "vector": {size: stepping.vector(game, size) for size in SIZES},
        "sb3": {size: stepping.sb3(game, size) for size in SIZES},
        "clone": {size: stepping.clone(game, size) for size in SIZES},
        "evaluation": stepping.evaluation(game),
        "search": stepping.search_seconds(game) if has_choices else None,
        "train": training.train_rate(game) if has_choices else None,
        "share": training.environment_share(game) if has_choices else None,
    }


def main(peers_python: str) -> None:
    peers = subprocess.run(
        [peers_python, "-m", "benchmarks.speed.peers"], check=True, stdout=subprocess.PIPE
    )
    largest = {"card_game_pickup": 4, "family_reunion": 6}
    results = {
        "peers": json.loads(peers.stdout.splitlines()[-1]),
        "games": [measure_game(*table) for table in rich.progress.track(TABLES, "Timing")],
        "connect_four": training.connect_four_rate(),
        "first_step": {name: footprint.first_step_seconds(name) for name in largest},
        "help": footprint.help_seconds(),
        "bytes": {name: footprint.bytes_per_game(name, n) for name, n in largest.items()},
        "million": stepping.batch(addams_env.game("family_reunion"), footprint.MILLION),
    }
    print(report.publish(results))


if __name__ == "__main__":
    main(*sys.argv[1:])
