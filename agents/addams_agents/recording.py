"""Playing games between policies, and keeping their records."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

import addams_env
from addams_agents.policies.loader import Source, policy_of
from addams_agents.policies.play import Seated, play
from addams_env import AddamsError, Game
from addams_env.engine.seeds import checked_seed, child_seeds
from addams_env.records import Record, records_of
from addams_env.seating.sampling import policy_rng
from addams_env.support.checks import quoted, whole_number

MAX_RECORDED_GAMES = 1_000_000
_GAMES_AT_ONCE = 1024


def record_games(
    game: str | Game, names: Sequence[Source], *, games: int = 1, seed: int = 0, **options: Any
) -> Iterator[Record]:
    """Play games between policies, and yield a `Record` of each.

    Args:
        game: The name of a game, or a `Game`.
        names: A list with a policy or its name for each seat, or with one for all the seats.
        games: How many games to play, up to a million.
        seed: It decides the deals and the policies' random choices.
        **options: The game's own options.
    """
    if isinstance(names, str) or not isinstance(names, Sequence):
        raise AddamsError(f"names must be a list, not {quoted(names)}")
    if len(names) > 1 and isinstance(game, str):
        options.setdefault("players", len(names))
    described = addams_env.game(game, **options)
    if len(names) not in (1, described.players):
        raise AddamsError(
            f"name one policy for all {described.players} seats or one for each, not {len(names)}"
        )
    by_seat = list(names) * (described.players // len(names))
    distinct = [name for seat, name in enumerate(by_seat) if name not in by_seat[:seat]]
    games = whole_number("games", games, 1, MAX_RECORDED_GAMES)
    seed = int(checked_seed(seed))
    seeds, rng = child_seeds(seed, games)[0], policy_rng(seed)
    seated = [Seated(*policy_of(name, described), rng) for name in distinct]
    lineup = [distinct.index(name) for name in by_seat]
    labels = [seated[who].name for who in lineup]
    for start in range(0, games, _GAMES_AT_ONCE):
        deals = seeds[start : start + _GAMES_AT_ONCE]
        batch = addams_env.batch(described, len(deals), autoreset=False)
        played: list[list[int]] = [[] for _ in deals]
        for move in play(batch, seated, np.tile(lineup, (len(deals), 1)), batch.reset(deals)):
            for row, action in zip(move.games.tolist(), move.actions.tolist(), strict=True):
                played[row].append(action)
        yield from records_of(described, deals.tolist(), played, labels)
