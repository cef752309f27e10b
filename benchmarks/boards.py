"""Prints the figures of docs/boards.md. For just some, name their functions."""

import itertools
import math
import sys
from pathlib import Path
from typing import Any

import numpy as np

import addams_env
from addams_agents.arena.evaluation import Evaluation, evaluate
from addams_agents.arena.tally import Estimate
from addams_agents.training.config import load_config
from addams_agents.training.run import Run
from addams_agents.training.trainer import resume, train
from addams_env import Edition
from addams_env.games.reunion.lists import BENCHMARK
from addams_env.support.files import read_toml

TABLE_SIZES = range(2, 7)
GAMES = 200  # of random play, on each board and at each table size
MOST_TRUNCATED = 0.01
FEWEST_DECISIONS = 2  # a seat and game, besides that of its mover

CONFIGS = Path(__file__).parents[1] / "configs"
RECIPE = CONFIGS / "champions" / "family_reunion-2p-general.toml"
SPECIALIST = CONFIGS / "ppo-clues.toml"
RUNS = Path("runs", "boards")
STEPS = 2_500_000
INPUTS = "clues-v1", "clues-v2"
SEED = 20270101  # no training run has dealt these games


def is_playable(edition: Edition) -> bool:
    for players in TABLE_SIZES:
        options = {"players": players, "edition": edition}
        games = addams_env.batch("family_reunion", GAMES, seed=0, autoreset=False, **options)
        step, rows = games.reset(), np.arange(GAMES)
        truncated = decisions = 0
        while len(rows):
            # `wait` is never legal, so the game's own seed picks each action.
            actions, _ = games.replace_illegal(np.zeros(len(rows), int), rows)
            step = games.step(actions, rows, observe=False)
            decisions, truncated = decisions + len(rows), truncated + step.truncated.sum()
            rows = rows[~(step.terminated | step.truncated)]
        if truncated > MOST_TRUNCATED * GAMES or decisions / GAMES / players < 1 + FEWEST_DECISIONS:
            return False
    return True


def left_out(first_seed: int, count: int) -> list[int]:
    """The seeds that are passed over on the way to `count` playable boards."""
    passed: list[int] = []
    for seed in itertools.count(first_seed):
        if seed - first_seed - len(passed) == count:
            break
        if not is_playable(addams_env.random_edition(seed)):
            passed.append(seed)
    return passed


def sets() -> None:
    """The seeds that each benchmark set leaves out."""
    for name, chosen in read_toml(BENCHMARK).items():
        seeds = left_out(chosen["first_seed"], chosen["count"])
        print(name, "as stored" if seeds == chosen["left_out"] else seeds)


def measure(policy: Any, edition: Any, games: int, players: int = 2) -> Evaluation:
    observation = "general" if isinstance(edition, str) else "standard"
    options = {"players": players, "edition": edition, "observation": observation}
    return evaluate("family_reunion", policy, "heuristic-v1", games=games, seed=SEED, **options)


def trained(name: str, recipe: Path, **settings: Any) -> Run:
    """A run that is already there is finished, and not repeated."""
    if (RUNS / name).exists():
        return resume(RUNS / name)
    settings |= {"steps": STEPS, "threads": 1, "evaluation": {"against": "heuristic-v1"}}
    return train(load_config(recipe, game="family_reunion", **settings), RUNS / name)


def cell(rate: Estimate) -> str:
    return f"{100 * rate.value:.1f} ± {100 * rate.margin:.1f}"


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))


def champion() -> None:
    heading("players", "even share", "`test-v1`", "± for boards like them", "our edition")
    for players in TABLE_SIZES:
        test, ours = (measure("general-v1", e, 60_000, players) for e in ("test-v1", None))
        assert test.across_boards
        wider = f"{100 * test.across_boards.margin:.1f}"
        row(players, f"{100 / players:.1f}", cell(test.estimate), wider, cell(ours.estimate))


def typed() -> None:
    columns = (
        ("general-v1", 2000, 2),
        ("search-v1", 400, 2),
        ("general-v2", 2000, 2),
        ("general-v2", 1200, 4),
    )
    heading("board", *(f"`{policy}`, {players} players" for policy, _, players in columns))
    ours = addams_env.load_edition().to_dict()
    for name, changes in read_toml(CONFIGS / "typed_boards.toml").items():
        results = (measure(policy, ours | changes, *size) for policy, *size in columns)
        row(name, *(cell(Estimate(r.score, r.score_low, r.score_high)) for r in results))


def specialists() -> None:
    heading("board", "squares", "specialist", "`general-v1`")
    rates = []
    for index, edition in enumerate(addams_env.benchmark_editions("test-v1", 10)):
        run = trained(f"specialist-{index}", SPECIALIST, options={"players": 2, "edition": edition})
        rates.append([measure(each, edition, 24_000).estimate for each in (run.best, "general-v1")])
        row(index, len(edition.board), *map(cell, rates[-1]))
    means = []
    for column in zip(*rates, strict=True):
        mean = float(np.mean([rate.value for rate in column]))
        margin = math.hypot(*(rate.margin for rate in column)) / len(column)
        means.append(Estimate(mean, mean - margin, mean + margin))
    row("mean", "", *map(cell, means))


def curve() -> None:
    heading("training boards", *(f"`{i}`: {on}" for i in INPUTS for on in ("seen", "unseen")))
    for count in 1, 10, 100, 1000:
        boards, rates = f"train-v1:{count}", []
        for inputs in INPUTS:
            settings = {"options": {"edition": boards}, "network": {"inputs": inputs}}
            run = trained(f"{inputs}-{count}", RECIPE, **settings)
            rates += [measure(run.latest, on, 30_000).estimate for on in (boards, "test-v1")]
        row(f"{count:,}", *map(cell, rates))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (sets, champion, typed, specialists, curve)}
    for name in sys.argv[1:] or parts:
        parts[name]()
