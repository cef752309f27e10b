"""A tournament's results."""

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic import RootModel

from addams_agents.arena import listings
from addams_agents.arena.evaluation import Score
from addams_agents.arena.ratings import Methods, Ratings, method_win_rate
from addams_agents.arena.tally import Estimate, Tally
from addams_env.support.files import validate

_MOST_METHODS_SHOWN = 20


@dataclass(frozen=True, repr=False)
class Standings(listings.Listed):
    """Methods come strongest first. Two runs compare equal if all but the last two are."""

    settings: dict[str, Any]
    policies: dict[str, dict[str, Any]]  # by name: method, source, digest and mode
    ratings: dict[str, Estimate]  # by method
    differences: dict[str, dict[str, Estimate]]  # [a][b]: a's rating less b's
    win_matrix: dict[str, dict[str, Estimate]]  # [a][b]: a's win rate against copies of b
    policy_ratings: dict[str, Estimate]  # each training seed on its own
    matches: dict[str, dict[str, Score]]  # [policy][against]
    mixed: dict[str, Score]  # by policy, if mixed tables were played
    lengths: dict[int, int]  # games, by their number of decisions
    truncated: int  # games, in all matches together
    seconds_per_decision: dict[str, float | None] = field(compare=False)
    reused: dict[str, int] = field(compare=False, default_factory=dict)  # saved games, by match

    @staticmethod
    def of(
        settings: dict[str, Any],
        policies: dict[str, dict[str, Any]],
        methods: Methods,
        tallies: Sequence[Tally],
    ) -> "Standings":
        paired = [tally for tally in tallies if not tally.match.is_mixed]
        sides = {}
        for tally in paired:
            first, second = (entrant.name for entrant in tally.match.entrants)
            sides[first, second] = tally, 0
            if tally.match.game.players == 2:  # one match serves both
                sides[second, first] = tally, 1
        fit = Ratings(methods, paired)
        ratings = {method: fit.of_method(method) for method in methods}
        ranked = sorted(methods, key=lambda method: -ratings[method].value)
        names = [name for method in ranked for name in methods[method]]
        mixed = {
            entrant.name: Score.of(tally, who)
            for tally in tallies
            for who, entrant in enumerate(tally.match.entrants)
            if tally.match.is_mixed
        }
        differences: dict[str, dict[str, Estimate]] = {method: {} for method in ranked}
        win_matrix: dict[str, dict[str, Estimate]] = {method: {} for method in ranked}
        for a, b in itertools.permutations(ranked, 2):
            differences[a][b] = fit.difference(a, b)
            win_matrix[a][b] = method_win_rate(methods[a], methods[b], sides)
        return Standings(
            settings,
            {name: policies[name] for name in names},
            {method: ratings[method] for method in ranked},
            differences,
            win_matrix,
            {name: fit.of_policy(name) for name in names},
            {a: {b: Score.of(*sides[a, b]) for b in names if (a, b) in sides} for a in names},
            {name: mixed[name] for name in names if name in mixed},
            dict(sorted(sum((tally.lengths for tally in tallies), Counter[int]()).items())),
            sum(tally.truncated_games for tally in tallies),
            _seconds_per_decision(names, tallies),
            {tally.match.title: tally.reused_games for tally in tallies if tally.reused_games},
        )

    @staticmethod
    def stored(data: dict[str, Any], source: object) -> "Standings":
        """From `to_dict`, in any format so far."""
        found = validate(RootModel[Standings], data, source).root
        return replace(found, reused={"all the matches": sum(found.lengths.values())})

    def scores(self) -> list[tuple[str, str | None, Score]]:
        """(policy, against, score) for every match. A mixed table is against None."""
        paired = [(a, b, score) for a, row in self.matches.items() for b, score in row.items()]
        return [*paired, *((name, None, score) for name, score in self.mixed.items())]

    def to_dict(self) -> dict[str, Any]:
        """Plain data, as results.json holds it."""
        return _plain(vars(self))

    def _listing(self) -> listings.Listing:
        return listings.ratings(self).shortened(_MOST_METHODS_SHOWN)


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _plain(inner) for key, inner in value.items()}
    if isinstance(value, Score):
        return value.to_dict()
    return value._asdict() if isinstance(value, Estimate) else value


def _seconds_per_decision(names: list[str], tallies: Sequence[Tally]) -> dict[str, float | None]:
    seconds, decisions = dict.fromkeys(names, 0.0), dict.fromkeys(names, 0)
    for tally in tallies:
        for who, entrant in enumerate(tally.match.entrants):
            seconds[entrant.name] += float(tally.seconds[who])
            decisions[entrant.name] += int(tally.decisions[who])
    return {name: seconds[name] / decisions[name] if decisions[name] else None for name in names}
