"""Playing games between named policies, and keeping their records."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

import addams_env
from addams_agents.policies.loader import identify_policy, load_guarded
from addams_env import AddamsError, Game, Policy
from addams_env.checks import whole_number
from addams_env.engine.seeds import checked_seed, child_seeds
from addams_env.records import Record

MAX_RECORDED_GAMES = 1_000_000
_GAMES_AT_ONCE = 1024


def record_games(
    game: str | Game, names: Sequence[str], *, games: int = 1, seed: int = 0, **options: Any
) -> Iterator[Record]:
    """Play `games` games. `names` gives a policy for each seat, or one for them all."""
    if len(names) > 1 and isinstance(game, str):
        options.setdefault("players", len(names))
    described = addams_env.game(game, **options)
    if len(names) not in (1, described.players):
        raise AddamsError(
            f"name one policy for all {described.players} seats or one for each, not {len(names)}"
        )
    seated = list(names) * (described.players // len(names))
    policies = [load_guarded(name, described) for name in seated]
    labels = [identify_policy(name, described).name for name in seated]
    games = whole_number("games", games, 1, MAX_RECORDED_GAMES)
    seeds = child_seeds(checked_seed(seed), games)[0]
    rng = np.random.default_rng(seed)
    for start in range(0, games, _GAMES_AT_ONCE):
        deals = seeds[start : start + _GAMES_AT_ONCE]
        for deal, actions in zip(deals, _play(described, policies, deals, rng), strict=True):
            yield Record.from_actions(described, int(deal), actions, labels)


def _play(
    game: Game, policies: Sequence[Policy], seeds: np.ndarray, rng: np.random.Generator
) -> list[list[int]]:
    """The actions of each deal, played to its end."""
    batch = addams_env.batch(game, len(seeds), autoreset=False)
    step = batch.reset(seeds)
    played: list[list[int]] = [[] for _ in seeds]
    while not (is_over := step.terminated | step.truncated).all():
        for seat, policy in enumerate(policies):
            rows = np.flatnonzero((step.player == seat) & ~is_over)
            if len(rows):
                actions = policy(step.observation[rows], step.action_mask[rows], rng)
                batch.step(actions, rows, observe=False)
                for row, action in zip(rows.tolist(), actions, strict=True):
                    played[row].append(int(action))
        step = batch.current()
    return played
