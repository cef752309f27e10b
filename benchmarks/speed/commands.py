"""Times the commands that work through many games. Rates are games a second, without start-up."""

import itertools
import tempfile
from pathlib import Path

from click.testing import CliRunner

from addams_agents.cli import main
from addams_env import Game
from benchmarks.speed.timing import rate

# How many games to record and replay, to export, and to evaluate.
_GAMES = {"card_game_hand": (1024, 100, 500), "family_reunion": (4096, 100, 16_384)}


def measure(game: Game) -> dict[str, float]:
    recorded, exported, evaluated = _GAMES[game.name]
    seats = "heuristic", *["random"] * (game.players - 1)
    names = (f"name{number}-v0" for number in itertools.count())
    with tempfile.TemporaryDirectory() as folder:
        runner = CliRunner(env={"MINARI_DATASETS_PATH": folder}, catch_exceptions=False)

        def run(games: int, *arguments: object) -> int:
            result = runner.invoke(main, list(map(str, arguments)))
            assert result.exit_code == 0, result.output
            return games

        def record(games: int, name: str) -> int:
            out = Path(folder, name)
            return run(games, "record", game.name, *seats, "--games", games, "--out", out)

        record(recorded, "many"), record(exported, "few")
        match = "evaluate", game.name, "champion-v1", "--against", "heuristic", "--games", evaluated
        return {
            "record": rate(lambda _: record(recorded, next(names))),
            "replay": rate(lambda _: run(recorded, "replay", Path(folder, "many"))),
            "export": rate(lambda _: run(exported, "export", Path(folder, "few"), next(names))),
            "evaluate": rate(lambda _: run(evaluated, *match)),
        }
