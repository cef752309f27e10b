"""Plays a billion random decisions over every game and table size, checking each one."""

import resource
import sys

import numpy as np

import addams_env

TABLES = [
    (name, players)
    for name in addams_env.GAMES
    for players in range(2, 7 if name == "family_reunion" else 5)
]
GAMES_AT_ONCE = 4096
ALLOWED_GROWTH = 8 * 2**20  # bytes, once every table has had a turn
ROUNDS = 4


def soak(games: addams_env.Batch, steps: int, rng: np.random.Generator) -> int:
    """Returns the number of games finished."""
    high = games.game.observation_layout.high.view(np.uint8)
    step, finished = games.current(), 0
    for _ in range(steps):
        step = games.step(addams_env.random_policy(step.observation, step.action_mask, rng))
        assert games.is_sound().all(), "a rule's invariant is broken"
        assert (step.observation.view(np.uint8).max(axis=0) <= high).all(), "outside the space"
        rewards = step.rewards[step.terminated]
        assert (rewards.max(axis=1, initial=0) == 1).all(), "a finished game has no winner"
        assert np.abs(rewards.sum(axis=1)).max(initial=0) < 1e-6, "rewards don't sum to zero"
        assert np.count_nonzero(step.rewards) == rewards.size, "a reward without a win"
        finished += len(rewards) + int(step.truncated.sum())
    return finished


def main(decisions: int = 10**9) -> None:
    rng = np.random.default_rng(0)
    batches = [addams_env.batch(n, GAMES_AT_ONCE, seed=0, players=p) for n, p in TABLES]
    for games in batches:
        games.reset()
        soak(games, 1, rng)  # loads its code, or the first round would peak with only part of it
    steps = -(-decisions // (ROUNDS * len(batches) * GAMES_AT_ONCE))
    peaks, finished = [], 0
    for number in range(1, ROUNDS + 1):
        finished += sum(soak(games, steps, rng) for games in batches)
        peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024)
        played = number * steps * len(batches) * GAMES_AT_ONCE
        print(f"{played:,} decisions, {finished:,} games, peak {peaks[-1] / 2**20:.0f} MiB")
    assert peaks[-1] - peaks[0] < ALLOWED_GROWTH, "memory grows"


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
