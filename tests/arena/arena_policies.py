"""Policies of known strength, and faulty ones, that tests name as module:attribute."""

import os
import signal
from pathlib import Path

import numpy as np

from addams_agents import load_policy
from addams_env import random_policy

CALLS = []


def slipping(share, game="family_reunion", players=2):
    heuristic = load_policy("heuristic", game, players=players, threads=1)

    def policy(observations, masks, rng):
        slips = rng.random(len(masks)) < share
        return np.where(
            slips, random_policy(observations, masks, rng), heuristic(observations, masks, rng)
        )

    return policy


def first_legal(observations, masks, rng):
    CALLS.append(len(masks))
    return masks.argmax(axis=1)


def raises(observations, masks, rng):
    raise KeyError("no such weight")


def illegal(observations, masks, rng):
    return masks.argmin(axis=1)


def fragile(observations, masks, rng):
    """Plays at random, but kills its process once for each file named kill* in $ARENA_ORDERS."""
    for order in Path(os.environ["ARENA_ORDERS"]).glob("kill*"):
        try:
            order.unlink()
        except FileNotFoundError:  # another worker took it
            continue
        os.kill(os.getpid(), signal.SIGKILL)
    return random_policy(observations, masks, rng)
