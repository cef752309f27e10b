"""The commands as jobs. They run in this process, so start-up is left out."""

import contextlib
import itertools
import json
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from click.testing import CliRunner

import addams_env
from addams_agents.arena.luck import value_function
from addams_agents.cli import main
from addams_agents.solving import answers
from benchmarks.speed.cases import BOARD, CARDS, OUR_BOARD, Case, Job, Prepare, Run

# Two-player card games that can be walked whole, by their number of histories.
_SMALL_GAMES = {
    12_533: "card_game_hand --deck 2-1-1-1 --hand-size 2 --max-cycles 3",
    87_383: "card_game_pickup --deck 2-2-2-1 --max-cycles 8",
    1_502_129: "card_game_hand --deck 2-2-2-1 --hand-size 2 --max-cycles 4",
}
_UPDATE = 32_768  # steps, by default; no run is shorter
_new_names = (f"name{number}" for number in itertools.count())


@contextlib.contextmanager
def in_scratch_folder() -> Iterator[None]:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        yield


def addams(words: str, *more: str, typed: str | None = None) -> None:
    """Run a command, with a new file name for each `NEW`."""
    value_function.cache_clear()  # a new process would have to make these again
    answers.LAST_TREE.clear()
    runner = CliRunner(env={"MINARI_DATASETS_PATH": "datasets"}, catch_exceptions=False)
    result = runner.invoke(main, [*words.replace("NEW", next(_new_names)).split(), *more], typed)
    assert result.exit_code == 0, result.output


def on_game(words: str) -> Prepare:
    def prepare(case: Case, size: int) -> Run:
        return lambda: addams(words.format(game=case.name, size=size), *case.flags())

    return prepare


def on_record(words: str, sized: str = "--games") -> Prepare:
    def prepare(case: Case, size: int) -> Run:
        file = next(_new_names)
        addams(f"record {case.name} heuristic --out {file} {sized} {size}", *case.flags())
        return lambda: addams(words.format(file=file))

    return prepare


def on_small_game(words: str) -> Prepare:
    def prepare(_: Case, histories: int) -> Run:
        name, *flags = _SMALL_GAMES[histories].split()
        return lambda: addams(words.format(game=name), *flags)

    return prepare


def analyse(case: Case, games: int) -> Run:
    table = addams_env.Table(case.game())
    table.reset(seed=0)
    while len(table.actions) < case.options["players"] or table.observe(table.player)[1].sum() < 3:
        table.step(table.random_action())
    Path("position.json").write_text(json.dumps(table.to_dict()))
    return lambda: addams(f"analyse position.json --games {games}")


def learning(recipe: str) -> Prepare:
    """Learning alone, with one tiny evaluation."""

    def prepare(case: Case, steps: int) -> Run:
        evaluation = "evaluation = { times = 1, games = 15 }"
        Path("recipe.toml").write_text(f"format = 2\n{recipe}\n{evaluation}")
        return on_game("train {game} --config recipe.toml --steps {size} --out NEW")(case, steps)

    return prepare


def resume(case: Case, steps: int) -> Run:
    def run() -> None:
        addams(
            f"train --resume {shutil.copytree(begun, next(_new_names))} --steps {_UPDATE + steps}"
        )

    addams(f"train {case.name} --steps 1 --out {(begun := next(_new_names))}", *case.flags())
    return run


def play(case: Case, cycles: int) -> Run:
    words = f"play {case.name} heuristic --seed 0 --max-cycles {cycles} --out NEW"
    return lambda: addams(words, *case.flags(), typed="1\n" * 100 * cycles)


def edition(_: Any, spaces: int) -> Run:
    def run() -> None:
        file = f"{next(_new_names)}.toml"
        addams(f"edition new {file} --seed 0 --spaces {spaces}")
        addams(f"edition check {file} --picture NEW.png")

    return run


_GAMES, _CYCLES = (30, 1500, 15_000), (1, 5, 50)
_STEPS = _UPDATE, 10 * _UPDATE
# fmt: off
JOBS = [
    Job("`evaluate`, `heuristic` against `random`", "games", _GAMES,
        on_game("evaluate {game} heuristic --games {size}")),
    Job("`evaluate`, `champion-v1` against `heuristic`", "games", _GAMES,
        on_game("evaluate {game} champion-v1 --against heuristic --games {size}"),
        (CARDS, OUR_BOARD)),
    Job("`evaluate`, `champion-v2` against `heuristic`", "games", (30, 150, 1500),
        on_game("evaluate {game} champion-v2 --against heuristic --games {size}"),
        (CARDS, OUR_BOARD)),
    Job("`tournament` of `random` and `heuristic`", "games a match", _GAMES,
        on_game("tournament {game} random heuristic --games {size} --out NEW")),
    Job("the same, `--mixed`", "games a match", _GAMES,
        on_game("tournament {game} random heuristic --mixed --games {size} --out NEW")),
    Job("`stats --plot`", "games", _GAMES, on_game("stats {game} --games {size} --plot NEW.png")),
    Job("`record` of `heuristic`", "games", _GAMES,
        on_game("record {game} heuristic --games {size} --out NEW")),
    Job("`replay`", "games", _GAMES, on_record("replay {file}")),
    Job("`export`", "games", (3, 100, 1000), on_record("export {file} NEW-v0")),
    Job("`replay --game`", "cycles at most", _CYCLES,
        on_record("replay {file} --game 1", "--max-cycles")),
    Job("`replay --gif`", "cycles at most", _CYCLES,
        on_record("replay {file} --gif NEW.gif", "--max-cycles")),
    Job("`play`", "cycles at most", _CYCLES, play),
    Job("`analyse`", "games an action", (30, 1000, 10_000), analyse),
    Job("`exploit` of `heuristic`, by both searches", "games", (5, 10, 100),
        on_game("exploit {game} heuristic --attacker search --attacker lookahead --games {size}"),
        (None, OUR_BOARD)),
    Job("`solve`", "histories", tuple(_SMALL_GAMES), on_small_game("solve {game}"), (CARDS, None)),
    Job("`exploit --exact`", "histories", tuple(_SMALL_GAMES),
        on_small_game("exploit {game} heuristic --exact"), (CARDS, None)),
    Job("`exploit` of `heuristic`, by training", "steps", _STEPS,
        on_game("exploit {game} heuristic --attacker response --games 150 --steps {size}")),
    Job("`train`", "steps", _STEPS, on_game("train {game} --steps {size} --out NEW")),
    Job("`train --resume`", "more steps", _STEPS, resume, (None, BOARD)),
    Job("`train`, by imitation of `heuristic`", "steps", _STEPS,
        learning('learner = "imitation"\nimitation.teacher = "heuristic"')),
    Job("`train`, by expert iteration", "steps", _STEPS, learning('learner = "expert-iteration"')),
    Job("`train`, a value for the search", "steps", _STEPS, learning('learner = "search"')),
    Job("`train`, a `fields` network with memory", "steps", _STEPS,
        learning('network = { architecture = "fields", memory = 32 }')),
    Job("`sweep` of two seeds", "steps each", _STEPS,
        on_game("sweep {game} --steps {size} --seeds 2 --games 150 --out NEW")),
    Job("`edition new`, `edition check --picture`", "spaces", (16, 32, 64), edition, (None, BOARD)),
]
# fmt: on
