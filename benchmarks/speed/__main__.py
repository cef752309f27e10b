"""Usage: python -m benchmarks.speed PEERS_PYTHON [jax]. Run it on an otherwise idle machine.

With `jax`, it measures only the rows of docs/jax.md.
"""

import json
import subprocess
import sys
from typing import Any

from rich.progress import track

import addams_env
from addams_env import Game
from benchmarks.speed import exporting, footprint, jobs, network, report, stepping, training
from benchmarks.speed.timing import SIZES, best

HEADLINERS = {
    report.HAND: addams_env.game("card_game_hand"),
    report.COMPACT: addams_env.game("card_game_hand", observation="compact"),
    report.REUNION: addams_env.game("family_reunion"),
}
TABLES = {
    "printed cards, 2": addams_env.game("card_game"),
    "pick-up, 3": addams_env.game("card_game_pickup", players=3),
    "hand, 2": addams_env.game("card_game_hand"),
    "hand, 4": addams_env.game("card_game_hand", players=4),
    "Reunion, 4": addams_env.game("family_reunion"),
    "Reunion, 6": addams_env.game("family_reunion", players=6),
}
PASSES = 3
_LARGE_SIZES = (2**16, 2**18, 2**20)
_USUAL_SIZE = 4096
_SMALL_COMMAND = "evaluate family_reunion heuristic --games 4 --no-adjust-luck"


def measure_headliner(game: Game) -> dict[str, Any]:
    """In the form of a peer's results."""
    return {
        "observation": game.observation_layout.size,
        "alone": {f"{n:,} games": stepping.batch(game, n) for n in _LARGE_SIZES},
        "with_network": {f"{n:,} games": stepping.with_network(game, n) for n in network.SIZES},
        "compiled": {
            f"{n:,} games": stepping.with_compiled_network(game, n) for n in network.SIZES
        },
        "table": {
            "one game": stepping.table(game, False),
            "one game, in place": stepping.table(game, True),
        },
        "aec": stepping.aec(game),
    }


def measure_table(game: Game) -> dict[str, Any]:
    has_choices = game.properties.has_choices
    return {
        "batch": {size: stepping.batch(game, size) for size in SIZES},
        "one_thread": stepping.batch(game, _USUAL_SIZE, threads=1),
        "champion": stepping.with_champion(game, _USUAL_SIZE) if has_choices else None,
        "parallel": stepping.parallel(game),
        "gym": stepping.gym(game),
        "vector": {size: stepping.vector(game, size) for size in SIZES},
        "sb3": {size: stepping.sb3(game, size) for size in SIZES},
        "share": training.environment_share(game) if has_choices else None,
        "train": training.train_rate(game) if has_choices else None,
    }


def measure_pass(peers_python: str, earlier_peers: Any, label: str) -> dict[str, Any]:
    command, earlier = [peers_python, "-m", "benchmarks.speed.peers"], json.dumps(earlier_peers)
    peers = subprocess.check_output(command, input=earlier, text=True)
    return {
        "peers": json.loads(peers.splitlines()[-1]),
        "ours": {name: measure_headliner(game) for name, game in HEADLINERS.items()},
        "tables": {name: measure_table(game) for name, game in track(TABLES.items(), label)},
        "connect_four": training.connect_four_rate(),
    }


def measure(peers_python: str) -> dict[str, Any]:
    passes: list[dict[str, Any]] = []
    for number in range(1, PASSES + 1):
        earlier_peers = passes[0]["peers"] if passes else {}
        passes.append(measure_pass(peers_python, earlier_peers, f"Pass {number} of {PASSES}"))
    largest = {"card_game_pickup": 4, "family_reunion": 6}
    return best(passes) | {
        "jobs": {job.name: jobs.measure(job) for job in track(jobs.ALL, "Commands and calls")},
        "export": exporting.measure(),
        "first_step": [footprint.first_step_seconds(name) for name in largest],
        "help": footprint.command_seconds("--help"),
        "command": footprint.command_seconds(_SMALL_COMMAND),
        "bytes": [footprint.bytes_per_game(name, players) for name, players in largest.items()],
    }


def measure_jax(peers_python: str) -> dict[str, Any]:
    output = subprocess.check_output([peers_python, "-m", "benchmarks.speed.in_jax"], text=True)
    results = json.loads(output.splitlines()[-1])
    peer = next(iter(results["steps/s of the PPO example"]["layers of 128 and 64"].values()))
    rates = {report.TRAINING_PEER: peer}
    for is_default, which in (False, "the same network"), (True, "its default network"):
        for name, game in HEADLINERS.items():
            rates[f"`addams train` on {name}, {which}"] = training.self_play_rate(game, is_default)
    return results | {report.TRAINING: {"steps/s": rates}}


if __name__ == "__main__":
    _, python, *only = sys.argv
    if only not in ([], ["jax"]):
        sys.exit(__doc__)
    print(report.publish_jax(measure_jax(python)))
    if not only:
        print(report.publish(measure(python)))
