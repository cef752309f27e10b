"""Ratings and win rates of methods, where a method is one policy or several training seeds of it.

Every figure is a weighted sum over policies, computed once with all deals and again with each
group of deals left out. That jackknife keeps the deal as the unit although all matches share their
deals. The spread among a method's seeds is added to it.
"""

import math
from collections.abc import Iterable, Mapping, Sequence

import choix
import numpy as np

from addams_agents.arena.tally import GROUPS, Estimate, Tally, critical_value

POINTS = 400 / math.log(10)  # Elo's scale: 400 points are odds of ten to one
_PRIOR_WINS = 0.5  # for each side of a match, so that a clean sweep has a finite rating
_MAX_ITERATIONS = 10_000

Methods = Mapping[str, Sequence[str]]  # each method's policies
Sides = Mapping[tuple[str, str], tuple[Tally, int]]  # where (policy, against) was counted


class Ratings:
    """Bradley-Terry strengths, fitted to wins a seat. The methods' ratings average zero."""

    def __init__(self, methods: Methods, tallies: Sequence[Tally]) -> None:
        self._methods = methods
        names = [name for members in methods.values() for name in members]
        # Every match counts alike, however long it ran.
        deals = min(tally.deals for tally in tallies)
        games = deals * tallies[0].match.game.players
        number = {name: index for index, name in enumerate(names)}
        pairs = np.array([[number[e.name] for e in tally.match.entrants] for tally in tallies])
        fits = 1 + min(deals, GROUPS)
        rates = np.array([[tally.jackknife(who)[:fits] for who in range(2)] for tally in tallies])

        def strengths(fit: int, start: np.ndarray | None) -> np.ndarray:
            wins = np.zeros((len(names), len(names)))
            np.add.at(wins, (pairs, pairs[:, ::-1]), rates[:, :, fit] * games + _PRIOR_WINS)
            return choix.ilsr_pairwise_dense(wins, 0.0, start, _MAX_ITERATIONS)

        whole = strengths(0, None)
        parts = [strengths(fit, whole) for fit in range(1, fits)]
        self._policies = dict(zip(names, POINTS * np.array([whole, *parts]).T, strict=True))
        # As with a win rate, deals that all scored alike leave some doubt: about one deal's worth.
        self._least_variance = (POINTS * 2 / deals) ** 2

    def of_method(self, method: str) -> Estimate:
        share = 1 / len(self._methods)
        return self._contrast({other: (other == method) - share for other in self._methods})

    def of_policy(self, name: str) -> Estimate:
        """Of these very weights, so without any spread among seeds."""
        centre = np.mean([self._members(method).mean(axis=0) for method in self._methods], axis=0)
        return _estimate(self._policies[name] - centre, [], self._least_variance)

    def difference(self, method: str, other: str) -> Estimate:
        return self._contrast({method: 1, other: -1})

    def _members(self, method: str) -> np.ndarray:
        return np.array([self._policies[name] for name in self._methods[method]])

    def _contrast(self, weights: Mapping[str, float]) -> Estimate:
        terms = [weight * self._members(method) for method, weight in weights.items()]
        total = np.sum([term.mean(axis=0) for term in terms], axis=0)
        return _estimate(total, [term[:, 0] for term in terms], self._least_variance)


def method_win_rate(ours: Sequence[str], theirs: Sequence[str], sides: Sides) -> Estimate:
    """The mean over every pairing of two methods' seeds."""
    counted = [sides[policy, against] for policy in ours for against in theirs]
    if len(counted) == 1:
        return Tally.estimate(*counted[0])
    deals = min(tally.deals for tally, _ in counted)
    rates = np.array([tally.jackknife(who)[: 1 + min(deals, GROUPS)] for tally, who in counted])
    grid = rates[:, 0].reshape(len(ours), len(theirs))
    rate = _estimate(rates.mean(axis=0), [grid.mean(axis=1), grid.mean(axis=0)], deals**-2)
    return Estimate(rate.value, max(rate.low, 0.0), min(rate.high, 1.0))


def _estimate(jackknife: np.ndarray, seeds: Iterable[np.ndarray], least: float) -> Estimate:
    """Adds the variances, with Welch and Satterthwaite's degrees of freedom."""
    value, parts = float(jackknife[0]), jackknife[1:]
    sources = [(max((len(parts) - 1) * parts.var(), least), len(parts) - 1)]
    sources += [(s.var(ddof=1) / len(s), len(s) - 1) for s in seeds if len(s) > 1]
    variance = sum(part for part, _ in sources)
    freedom = variance**2 / sum(part**2 / count for part, count in sources)
    margin = critical_value(freedom) * math.sqrt(variance)
    return Estimate(value, value - margin, value + margin)
