"""Playing many games to their ends, and summing them up."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any, Self

import numpy as np
from scipy.stats import binomtest

import addams_env
from addams_agents.play import Seated, play
from addams_agents.policies.loader import load_policy, result_name
from addams_agents.stats.counting import COUNTED_EVENTS, Counts
from addams_env import Game
from addams_env.checks import whole_number
from addams_env.engine.events import EVENT
from addams_env.engine.seeds import checked_seed
from addams_env.game import agent_name
from addams_env.games.reunion.events import title
from addams_env.games.reunion.state import MOVER_NAMES
from addams_env.policy import policy_rng

MAX_GAMES = 100_000_000
_MOST_GAMES_AT_ONCE = 4096
_MOST_CYCLES_AT_ONCE = 4_000_000  # which bounds the events held in memory
_PACKED_EVENT = np.dtype((np.void, EVENT.itemsize))  # NumPy would copy field by field
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth")


@dataclass(frozen=True)
class WinRate:
    """With Wilson's 95% interval. A truncated game counts as not won."""

    name: str
    games: int
    win_rate: float
    low: float
    high: float

    @classmethod
    def of(cls, name: str, wins: int, games: int) -> Self:
        low, high = binomtest(wins, games).proportion_ci(method="wilson")
        return cls(name, games, wins / games, float(low), float(high))


@dataclass(frozen=True)
class Lengths:
    unit: str
    mean: float
    median: int
    low: int  # the 5th percentile
    high: int  # the 95th
    longest: int
    counts: dict[int, int]  # how often each length came up

    @classmethod
    def of(cls, unit: str, counts: Counter[int]) -> Self:
        lengths, times = np.array(sorted(counts.items())).T
        shares = np.quantile(lengths, (0.5, 0.05, 0.95, 1), weights=times, method="inverted_cdf")
        median, low, high, longest = map(int, shares)
        mean = float(np.average(lengths, weights=times))
        return cls(unit, mean, median, low, high, longest, dict(sorted(counts.items())))


@dataclass(frozen=True)
class Landing:
    square: int
    space: str
    share: float  # of all landings


@dataclass(frozen=True)
class Survey:
    game: str
    policy: str
    seed: int
    games: int
    truncated: int
    seats: list[WinRate]
    length: Lengths  # a truncated game counts as max_cycles long
    battles_per_game: float | None = None
    battle_length: Lengths | None = None
    races_per_game: float | None = None
    turn_order: list[WinRate] = field(default_factory=list)
    movers: list[WinRate] = field(default_factory=list)
    landings: list[Landing] = field(default_factory=list)


def survey(
    game: str | Game,
    policy: str = "random",
    *,
    games: int = 10_000,
    seed: int = 0,
    on_progress: Callable[[int], None] = lambda played: None,
    **options: Any,
) -> Survey:
    """Play `games` games with one policy in every seat.

    Movers are given out at random, so that a mover's record owes nothing to who picks it.
    """
    described = addams_env.game(game, **options)
    games = whole_number("games", games, 1, MAX_GAMES)
    seed = int(checked_seed(seed))
    seated = Seated(result_name(policy), load_policy(policy, described), policy_rng(seed))
    dealer = np.random.default_rng(seed)
    at_once = min(_MOST_GAMES_AT_ONCE, _MOST_CYCLES_AT_ONCE // described.options["max_cycles"])
    counts = Counts(described)
    for played in range(0, games, at_once):
        size = min(at_once, games - played)
        counts.add(_play(described, seated, size, int(dealer.integers(2**63))), size)
        on_progress(played + size)
    return _sum_up(counts, seated.name, seed, games)


def _play(game: Game, seated: Seated, size: int, seed: int) -> np.ndarray:
    """The counted events of `size` whole games, grouped by game and in order."""
    batch = addams_env.batch(game, size, seed=seed, autoreset=False, events=True)
    is_counted = np.isin(game.event_names, COUNTED_EVENTS)
    mover_choices = game.players * ("mover" in game.event_names)
    at_random = Seated("random", addams_env.random_policy, seated.rng)
    moves = chain(islice(play(batch, [at_random]), mover_choices), play(batch, [seated]))
    logs = []
    for step in chain([batch.reset()], (move.step for move in moves)):
        assert step.events is not None
        logs.append(step.events.view(_PACKED_EVENT)[is_counted[step.events["kind"]]])
    events = np.concatenate(logs)
    return events[np.argsort(events.view(EVENT)["game"], kind="stable")].view(EVENT)


def _sum_up(counts: Counts, policy: str, seed: int, games: int) -> Survey:
    game, of = counts.game, counts.of
    seats = range(game.players)
    common: dict[str, Any] = {
        "game": repr(game),
        "policy": policy,
        "seed": seed,
        "games": games,
        "truncated": games - of["winning_seat"].total(),
        "seats": [WinRate.of(agent_name(s), of["winning_seat"][s], games) for s in seats],
    }
    if "edition" not in game.options:
        battles = of["battle_length"]
        return Survey(
            **common,
            length=Lengths.of("duels", of["length"]),
            battles_per_game=battles.total() / games,
            battle_length=Lengths.of("pairs of cards", battles) if battles else None,
        )
    landings = max(of["landing"].total(), 1)
    return Survey(
        **common,
        length=Lengths.of("spins", of["length"]),
        races_per_game=of["racer"].total() / games,
        turn_order=[WinRate.of(_ORDINALS[n], of["winning_turn"][n], games) for n in seats],
        movers=[
            WinRate.of(title(MOVER_NAMES[mover]), of["winning_mover"][mover], times)
            for mover, times in sorted(of["mover"].items())
        ],
        landings=[
            Landing(square, title(space), of["landing"][square] / landings)
            for square, space in enumerate(game.options["edition"].board)
        ],
    )
