"""Playing many games to their ends, and summing them up."""

import dataclasses
from collections import Counter
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, Self

import numpy as np

import addams_env
from addams_agents.arena.listings import Listed, Listing
from addams_agents.arena.results import Score
from addams_agents.arena.runner import OnProgress
from addams_agents.arena.wording import percent
from addams_agents.policies.loader import Source, own_weights, policy_of
from addams_agents.policies.play import Seated, play, replays_of
from addams_env import Game
from addams_env.engine.events import EVENT, WIN
from addams_env.engine.seeds import checked_seed
from addams_env.game import Statistic, agent_name
from addams_env.seating.sampling import policy_rng
from addams_env.support.checks import whole_number

MAX_GAMES = 100_000_000
_MOST_GAMES_AT_ONCE = 4096
_MOST_CYCLES_AT_ONCE = 4_000_000  # which bounds the events held in memory
_PACKED_EVENT = np.dtype((np.void, EVENT.itemsize))  # NumPy would copy field by field


@dataclass(frozen=True)
class SeatResult(Score):
    """Of the seats that have something in common, such as a number or a mover."""

    name: str

    def cells(self) -> list[str]:
        return [self.name, percent(self.score_estimate), self.counts_line]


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

    def __str__(self) -> str:
        return (
            f"median {self.median:,} {self.unit}, mean {self.mean:,.1f}, "
            f"90% from {self.low:,} to {self.high:,}, longest {self.longest:,}"
        )


@dataclass(frozen=True, repr=False)
class Survey(Listed):
    """What `survey` found. Printing it gives a table, and `to_dict()` gives every figure.

    Attributes:
        games: The number of games played.
        truncated: How many of them reached the time limit.
        seats: For each seat, its `score`, `score_low`, `score_high`, `win_rate`, `wins`, `draws`
            and `losses`.
        length: The games' `mean`, `median` and `longest` length, with the 5th and 95th percentiles
            as `low` and `high`.
        figures: The game's own statistics, by name. Each is also an attribute, such as
            `battles_per_game`.
    """

    game: str
    policy: str
    weights: str | None  # the user's file that played
    seed: int
    games: int
    truncated: int
    seats: list[SeatResult]
    length: Lengths  # a truncated game counts as max_cycles long
    # A number a game, Lengths, a list of SeatResult, or each label's share.
    figures: dict[str, Any]
    titles: dict[str, str]  # of the figures

    def __getattr__(self, name: str) -> Any:
        if name not in vars(self).get("figures", ()):
            raise AttributeError(name)
        return self.figures[name]

    def titled(self, kind: type) -> dict[str, Any]:
        """Return the figures whose type is `kind`, by their titles."""
        found = {"Wins by seat": self.seats, "Game length": self.length}
        found |= {self.titles[name]: figure for name, figure in self.figures.items()}
        return {title: figure for title, figure in found.items() if isinstance(figure, kind)}

    def lines(self) -> list[str]:
        """Return the report that `addams stats` prints."""
        policy = self.weights or self.policy
        lines = [
            self.game,
            f"Games: {self.games:,} of {policy} in every seat, from seed {self.seed}",
            f"Truncated: {self.truncated:,}",
            *(f"{title}: {lengths}" for title, lengths in self.titled(Lengths).items()),
            *(f"{title}: {number:.1f} a game" for title, number in self.titled(float).items()),
        ]
        for title, results in self.titled(list).items():
            lines += ["", f"{title}: the score with its 95% interval, and the games"]
            lines += ["  {:14}{:28}{}".format(*result.cells()) for result in results]
        for title, shares in self.titled(dict).items():
            lines += ["", title, *(f"  {label:20}{share:6.2%}" for label, share in shares.items())]
        return lines

    def to_dict(self) -> dict[str, Any]:
        """Return every figure as plain data."""
        data = dataclasses.asdict(self)
        del data["titles"]
        figures = data.pop("figures")
        return data | figures

    def _listing(self) -> Listing:
        played = f"{self.games:,} games of {self.weights or self.policy} in {self.game}"
        note = f"{played}; {self.truncated:,} truncated."
        rows = [seat.cells() for seat in self.seats]
        return Listing("Wins by seat", note, ["seat", "score (95% interval)", "games"], rows)


class _Total:
    """One statistic, added up over batches of games."""

    def __init__(self, first: Statistic) -> None:
        self.kind, self.title, self.labels = first.kind, first.title, first.labels
        self.values: Counter[int] = Counter()
        self.winners: Counter[int] = Counter()
        self.drawn: Counter[int] = Counter()

    def add(self, more: Statistic, is_drawn: np.ndarray) -> None:
        """`is_drawn` has a flag for each game. Win rates have a value for each game and seat."""
        by_seat = self.kind == "win_rates"
        drawn = more.values.reshape(len(is_drawn), -1)[is_drawn] if by_seat else None
        counters = self.values, self.winners, self.drawn
        for counter, values in zip(counters, (more.values, more.winners, drawn), strict=True):
            distinct, times = np.unique(() if values is None else values, return_counts=True)
            counter.update(dict(zip(distinct.tolist(), times.tolist(), strict=True)))

    def figure(self, games: int, players: int) -> Any:
        values, labels = self.values, self.labels
        if self.kind == "per_game":
            return values.total() / games
        if self.kind == "lengths":
            return Lengths.of(labels[0], values) if values else None
        if self.kind == "shares":
            return {label: values[n] / max(values.total(), 1) for n, label in enumerate(labels)}
        return [
            SeatResult.counted(self.winners[n], self.drawn[n], values[n], players, name=labels[n])
            for n in sorted(values)
        ]


def survey(
    game: str | Game,
    policy: Source = "random",
    *,
    games: int = 10_000,
    seed: int = 0,
    progress: OnProgress | None = None,
    **options: Any,
) -> Survey:
    """Play many games with one policy in every seat, and sum up how they went.

    In Family Reunion, the family members are given out at random.

    Args:
        game: The name of a game, or a `Game`.
        policy: A policy or its name.
        games: How many games to play, up to 100 million.
        seed: It decides the deals and the policy's random choices.
        progress: A function to call with the games played so far and their total.
        **options: The game's own options.

    Returns:
        A `Survey`.
    """
    described = addams_env.game(game, **options)
    games = whole_number("games", games, 1, MAX_GAMES)
    seed = int(checked_seed(seed))
    seated = Seated(*policy_of(policy, described), policy_rng(seed))
    dealer = np.random.default_rng(seed)
    at_once = min(_MOST_GAMES_AT_ONCE, _MOST_CYCLES_AT_ONCE // described.max_cycles)
    totals: dict[str, _Total] = {}
    for played in range(0, games, at_once):
        size = min(at_once, games - played)
        statistics, is_drawn = _play(described, seated, size, int(dealer.integers(2**63)))
        for name, statistic in statistics.items():
            totals.setdefault(name, _Total(statistic)).add(statistic, is_drawn)
        if progress:
            progress(played + size, games)
    seats, length = totals.pop("seats"), totals.pop("length")
    return Survey(
        repr(described),
        seated.name,
        own_weights(policy, described),
        seed,
        games,
        games - seats.winners.total(),
        seats.figure(games, described.players),
        length.figure(games, described.players),
        {name: total.figure(games, described.players) for name, total in totals.items()},
        {name: total.title for name, total in totals.items()},
    )


def _play(game: Game, seated: Seated, size: int, seed: int) -> tuple[dict[str, Statistic], Any]:
    """The statistics of `size` whole games, and which of the games were drawn."""
    batch = addams_env.batch(game, size, seed=seed, autoreset=False, events=True)
    is_counted = np.isin(game.event_names, ["win", *game.counted_events])
    at_random = Seated("random", addams_env.random_policy, seated.rng)
    dealt = batch.reset()
    replays = replays_of(batch) if seated.policy.has_memory else None
    is_whole = game.position is None  # a game's own set-up and statistics count from the deal
    setup = islice(play(batch, [at_random], replays=replays), game.setup_decisions * is_whole)
    moves = chain(setup, play(batch, [seated], replays=replays))
    logs = []
    for step in chain([dealt], (move.step for move in moves)):
        assert step.events is not None
        logs.append(step.events.view(_PACKED_EVENT)[is_counted[step.events["kind"]]])
    packed = np.concatenate(logs)
    log = packed[np.argsort(packed.view(EVENT)["game"], kind="stable")].view(EVENT)
    seats, names = np.tile(range(game.players), size), [*map(agent_name, range(game.players))]
    return {
        "seats": Statistic("win_rates", "", seats, names, log["seat"][log["kind"] == WIN]),
        "length": Statistic("lengths", "", batch.cycles(), [game.cycle_name]),
        **(game.statistics(log, size) if is_whole else {}),
    }, batch.current().truncated
