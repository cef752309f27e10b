"""A tournament's results."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from pydantic import RootModel

from addams_agents.arena.circles import find_circles, find_equilibrium
from addams_agents.arena.listings import Listed, Listing
from addams_agents.arena.ratings import Ratings, score_matrix
from addams_agents.arena.results import MatchResult
from addams_agents.arena.tally import Estimate, Tally
from addams_agents.arena.wording import circles_line, duration, points
from addams_env.support.files import validate

_MOST_METHODS_SHOWN = 20


@dataclass(frozen=True, repr=False)
class Standings(Listed):
    """What `tournament` returns. A method is one policy, or several training seeds of it.

    Methods come strongest first. Each figure with an interval has `value`, `low` and `high`.

    Attributes:
        ratings: Each method's Elo rating. `policy_ratings` has each training seed's.
        differences: `[a][b]` is a's rating less b's.
        win_matrix: `[a][b]` is a's score against copies of b. `matches[a][b]` has the details.
        equilibrium: Each method's share in a mixture that no method is shown to beat.
        circles: Lists of methods, in which each beats the next and the last beats the first.
        mixed: Each policy's result in the games with a mix of policies, if there were any.
    """

    settings: dict[str, Any]
    policies: dict[str, dict[str, Any]]  # by name: method, source, weights file, digest and mode
    ratings: dict[str, Estimate]
    differences: dict[str, dict[str, Estimate]]
    win_matrix: dict[str, dict[str, Estimate]]
    equilibrium: dict[str, float]
    circles: list[list[str]]
    policy_ratings: dict[str, Estimate]
    matches: dict[str, dict[str, MatchResult]]  # by policy, and not by method
    mixed: dict[str, MatchResult]
    lengths: dict[int, int]  # games, by their number of decisions
    truncated: int  # games, in all matches together
    seconds_per_decision: dict[str, float | None] = field(compare=False)
    reused: dict[str, int] = field(compare=False, default_factory=dict)  # saved games, by match

    @staticmethod
    def of(settings: dict[str, Any], policies: dict[str, Any], tallies: list[Tally]) -> "Standings":
        methods: dict[str, list[str]] = {}
        for name, policy in policies.items():
            methods.setdefault(policy["method"], []).append(name)
        paired = [tally for tally in tallies if not tally.match.is_mixed]
        sides = {}
        for tally in paired:
            first, second = (entrant.name for entrant in tally.match.entrants)
            sides[first, second] = tally, 0
            if tally.match.game.players == 2:  # one match serves both
                sides[second, first] = tally, 1
        fit = Ratings(methods, paired)
        ranked = sorted(methods, key=lambda method: -fit.of_method(method).value)
        names = [name for method in ranked for name in methods[method]]
        everyone = [(t, who, e.name) for t in tallies for who, e in enumerate(t.match.entrants)]
        mixed = {name: MatchResult.of(t, who) for t, who, name in everyone if t.match.is_mixed}
        effort = {name: np.zeros(2) for name in names}
        for tally, who, name in everyone:
            effort[name] += tally.seconds[who], tally.decisions[who]
        teams = {method: methods[method] for method in ranked}
        established = score_matrix(teams, sides, at_once=True)
        return Standings(
            settings,
            {name: policies[name] for name in names},
            {method: fit.of_method(method) for method in ranked},
            {a: {b: fit.difference(a, b) for b in ranked if b != a} for a in ranked},
            score_matrix(teams, sides),
            find_equilibrium(established),
            find_circles(established),
            {name: fit.of_policy(name) for name in names},
            {a: {b: MatchResult.of(*sides[a, b]) for b in names if (a, b) in sides} for a in names},
            {name: mixed[name] for name in names if name in mixed},
            dict(sorted(sum((tally.lengths for tally in tallies), Counter[int]()).items())),
            sum(tally.truncated_games for tally in tallies),
            {name: float(seconds / n) if n else None for name, (seconds, n) in effort.items()},
            {tally.match.title: tally.reused_games for tally in tallies if tally.reused_games},
        )

    @staticmethod
    def stored(data: dict[str, Any], source: object) -> "Standings":
        """From `to_dict`."""
        found = validate(RootModel[Standings], data, source).root
        return replace(found, reused={"all the matches": sum(found.lengths.values())})

    def results(self) -> list[tuple[str, str | None, MatchResult]]:
        """(policy, against, result) for every match. A mixed table is against None."""
        paired = [(a, b, result) for a, row in self.matches.items() for b, result in row.items()]
        return [*paired, *((name, None, result) for name, result in self.mixed.items())]

    def ratings_table(self) -> Listing:
        ranked, rows = list(self.ratings), []
        for method, below in zip(ranked, [*ranked[1:], None], strict=True):
            lead = "" if below is None else points(self.differences[method][below])
            seeds = [name for name, p in self.policies.items() if p["method"] == method]
            times = [each for name in seeds if (each := self.seconds_per_decision[name])]
            label = method if len(seeds) == 1 else f"{method} ({len(seeds)} seeds)"
            time = duration(sum(times) / len(times)) if times else ""
            share = f"{self.equilibrium[method]:.0%}"
            rows.append([label, points(self.ratings[method]), lead, share, time])
        header = ["policy", "rating", "lead over the next", "equilibrium", "time a decision"]
        note = (
            "Elo points, with 95% intervals. A lead may be noise if its interval includes 0. "
            "The equilibrium is a mixture of the policies that none of them clearly beats. "
            "It needs more evidence of a lead than these intervals do. "
            + circles_line(self.circles)
        )
        return Listing("Ratings", note, header, rows)

    def _listing(self) -> Listing:
        title, note, header, rows = self.ratings_table()
        if len(rows) > _MOST_METHODS_SHOWN:
            note += f" These are the first {_MOST_METHODS_SHOWN} of {len(rows):,}."
        return Listing(title, note, header, rows[:_MOST_METHODS_SHOWN])
