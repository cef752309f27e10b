"""Prints the seeds that each benchmark set leaves out. See docs/boards.md."""

import itertools

import numpy as np

import addams_env
from addams_env import Edition
from addams_env.files import read_toml
from addams_env.games.reunion.lists import BENCHMARK

TABLE_SIZES = range(2, 7)
GAMES = 200  # of random play, on each board and at each table size
MOST_TRUNCATED = 0.01
FEWEST_DECISIONS = 2  # a seat and game, besides that of its mover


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


if __name__ == "__main__":
    for name, chosen in read_toml(BENCHMARK).items():
        seeds = left_out(chosen["first_seed"], chosen["count"])
        print(name, "as stored" if seeds == chosen["left_out"] else seeds)
