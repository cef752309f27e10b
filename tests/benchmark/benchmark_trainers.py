"""Outside trainers for the tests. Files in the current folder tell them when to go wrong."""

import contextlib
import os
import time
from pathlib import Path

import numpy as np

import addams_env

print("This module talks when it is imported.")


class Leaning(addams_env.BasePolicy):
    def __init__(self, weights):
        self.weights = weights

    def probabilities(self, observations, masks):
        weights = masks * self.weights
        return weights / weights.sum(axis=1, keepdims=True)


def train(game, steps, seed):
    task = {(2, 3): "five", (2, 4): "seven", (3, 3): "trio"}[game.players, game.max_cycles]
    with Path("calls").open("a") as calls:
        print(task, seed, file=calls)
    if Path(f"crash-{task}").exists():
        os.abort()
    if Path(f"raise-{task}").exists():
        raise RuntimeError("\x1b[31m<b>out of\nluck</b>")
    for done in range(1, 11):
        yield steps * done // 10, Leaning(np.random.random(len(game.action_names)))
        while Path(f"wait-{seed}").exists():
            time.sleep(0.05)


def patient(game, steps, seed):
    """Seed 0 ends once seed 1 has begun. That goes on until Ctrl-C, which it catches."""
    with contextlib.suppress(KeyboardInterrupt):
        Path(f"began-{seed}").touch()
        deadline = time.monotonic() + 60
        while time.monotonic() < deadline and (seed or not Path("began-1").exists()):
            time.sleep(0.05)
    return "random"
