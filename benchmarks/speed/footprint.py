"""Times start-up and weighs memory, each in a process of its own."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MILLION = 1_000_000
_FIRST_STEP = """
import addams_env
env = addams_env.env({game!r})
env.reset(seed=0)
env.step(env.last()[0]["action_mask"].argmax())
"""
_FIRST_BATCH_STEP = """
import addams_env
games = addams_env.batch({game!r}, 4096)
games.step(games.reset().action_mask.argmax(axis=1))
"""
# The peak counts the states, the last finished games, and a step's arrays, which are reused.
# It isn't read from ru_maxrss, which a process inherits from its parent.
_WEIGH = """
import re, addams_env, numpy as np
def peak(size, steps):
    games, rng = addams_env.batch({game!r}, size, players={players}), np.random.default_rng(0)
    step = games.reset()
    for _ in range(steps):
        games.step(addams_env.random_policy(*step[:2], rng), out=step)
    return 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
before = peak(4096, 1)
print((peak({size}, 100) - before) / {size})
"""


def _seconds(command: list[str], **variables: str) -> float:
    start = time.perf_counter()
    subprocess.run(command, env=os.environ | variables, check=True, capture_output=True)
    return time.perf_counter() - start


def first_step_seconds(game: str) -> dict[str, float]:
    """From starting Python: the slower of AEC and batch, with nothing compiled and then again."""
    cold, warm = [], []
    for program in (_FIRST_STEP, _FIRST_BATCH_STEP):
        command = [sys.executable, "-c", program.format(game=game)]
        with tempfile.TemporaryDirectory() as cache:
            cold.append(_seconds(command, NUMBA_CACHE_DIR=cache))
            warm.append(
                statistics.median(_seconds(command, NUMBA_CACHE_DIR=cache) for _ in range(3))
            )
    return {"cold": max(cold), "warm": max(warm)}


def command_seconds(words: str) -> float:
    command = [str(Path(sys.executable).with_name("addams")), *words.split()]
    return statistics.median(_seconds(command) for _ in range(5))


def bytes_per_game(game: str, players: int) -> float:
    program = _WEIGH.format(game=game, players=players, size=MILLION)
    return float(subprocess.check_output([sys.executable, "-c", program]))
