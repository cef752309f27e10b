"""One policy against copies of another."""

from dataclasses import dataclass
from typing import Any

import numpy as np

import addams_env
from addams_agents.policies.loader import load_policy
from addams_env import Game, Policy
from addams_env.core.luck import checked_seed
from addams_env.errors import whole_number

_CHUNK = 8192
_Z95 = 1.959964


@dataclass(frozen=True)
class Evaluation:
    win_rate: float
    low: float
    high: float
    games: int
    truncated: int


def evaluate(
    game: str | Game,
    policy: str | Policy,
    against: str | Policy,
    *,
    games: int = 10_000,
    seed: int = 0,
    threads: int | None = None,
    **options: Any,
) -> Evaluation:
    """Play every game to its end, seats rotated. A truncated game counts as not won."""
    described = addams_env.game(game, **options)
    games = whole_number("games", games, 1, 10**10)
    both = [
        p if callable(p) else load_policy(p, described, threads=threads) for p in (policy, against)
    ]
    rng = np.random.default_rng(checked_seed(seed))
    wins = truncated = 0
    for first in range(0, games, _CHUNK):
        size = min(_CHUNK, games - first)
        batch = addams_env.batch(
            described, size, seed=int(rng.integers(2**63)), threads=threads, autoreset=False
        )
        seats = np.arange(first, first + size) % described.players
        rows, players = np.arange(size), batch.reset().player
        while len(rows):
            actions = np.empty(len(rows), np.int64)
            is_ours = players == seats[rows]
            for chooser, asked in zip(both, (is_ours, ~is_ours), strict=True):
                if asked.any():
                    actions[asked] = chooser(*batch.observe(games=rows[asked]), rng)
            step = batch.step(actions, rows, observe=False)
            wins += int((step.rewards[np.arange(len(rows)), seats[rows]] > 0).sum())
            truncated += int(step.truncated.sum())
            going = ~(step.terminated | step.truncated)
            rows, players = rows[going], step.player[going]
    rate = wins / games
    margin = _Z95 * (rate * (1 - rate) / games) ** 0.5
    return Evaluation(rate, max(rate - margin, 0), min(rate + margin, 1), games, truncated)
