"""Ratings and scores of methods, where a method is one policy or several training seeds of it.

Intervals come from a Bayesian bootstrap: every figure is computed again in many resamples, each
of which gives the groups of deals random weights. All matches share the weights, as they share
their deals. A resample also adds a won and a lost deal of small random weight, so that a clean
sweep leaves as much doubt as it should. The spread among a method's seeds is added at the end.
"""

import math
from collections.abc import Iterable, Mapping, Sequence

import choix
import numpy as np
from scipy.special import expit

from addams_agents.arena.tally import GROUPS, TAIL, Estimate, Tally, critical_value

POINTS = 400 / math.log(10)  # Elo's scale: 400 points are odds of ten to one
_RESAMPLES = 2000
_VALUES_AT_ONCE = 2**21  # which bounds the memory that a large tournament takes
# The added deals' weights have a gamma distribution. A method's matches share its shape.
_PRIOR_SHAPE, _PRIOR_SCALE = 0.25, 2.0
_LEAST_PRIOR = 0.001  # in deals; it keeps an interval finite
_MAX_ITERATIONS = 10_000
_LONGEST_STEP, _LAST_STEP = 2.0, 0.001  # of Newton's method, in log odds

Methods = Mapping[str, Sequence[str]]  # each method's policies
Sides = Mapping[tuple[str, str], tuple[Tally, int]]  # where (policy, against) was counted
WinMatrix = dict[str, dict[str, Estimate]]  # [a][b]: a's score against copies of b


class Ratings:
    """Bradley-Terry strengths, fitted to scores. The methods' ratings average zero."""

    def __init__(self, methods: Methods, tallies: Sequence[Tally]) -> None:
        number = {name: n for n, name in enumerate(n for team in methods.values() for n in team)}
        method_of = np.repeat(range(len(methods)), [len(team) for team in methods.values()])
        ours, theirs = np.array([[number[e.name] for e in t.match.entrants] for t in tallies]).T
        groups = np.array([tally.groups(0) for tally in tallies])
        copies, rng = tallies[0].match.game.players - 1, np.random.default_rng(0)
        share = 1 / (len(methods) - 1)

        def wins(weights: np.ndarray, prior: np.ndarray) -> np.ndarray:
            """Resamples x policies x policies. Every match counts alike, however long it ran."""
            a, b = method_of[ours], method_of[theirs]
            scores = _scores(groups, weights, prior[:, a, b], prior[:, b, a])
            table = np.zeros((len(weights), len(number), len(number)))
            table[:, ours, theirs] += scores
            table[:, theirs, ours] += (1 - scores) / copies
            return table

        pairs = len(methods), len(methods)
        mean_prior = np.full((1, *pairs), _PRIOR_SHAPE * _PRIOR_SCALE * share)
        (observed,) = wins(np.ones((1, GROUPS)), mean_prior)
        fits = [choix.ilsr_pairwise_dense(observed, 0.0, None, _MAX_ITERATIONS)]
        at_once = max(_VALUES_AT_ONCE // observed.size, 1)
        for done in range(0, _RESAMPLES, at_once):
            count = min(at_once, _RESAMPLES - done)
            weights = rng.exponential(size=(count, GROUPS))
            fits.append(_refit(fits[0], wins(weights, _prior(rng, share, (count, *pairs)))))
        # For each policy: its rating, and then its rating in each resample.
        ratings = POINTS * np.vstack(fits).T
        teams = [ratings[method_of == method] for method in range(len(methods))]
        centre = np.mean([team.mean(axis=0) for team in teams], axis=0)
        self._policies = dict(zip(number, ratings - centre, strict=True))
        self._methods = {m: t.mean(axis=0) - centre for m, t in zip(methods, teams, strict=True)}
        self._seeds = {m: team[:, 0] for m, team in zip(methods, teams, strict=True)}

    def of_method(self, method: str) -> Estimate:
        share = 1 / len(self._methods)
        seeds = [((other == method) - share) * each for other, each in self._seeds.items()]
        return _estimate(self._methods[method], seeds)

    def of_policy(self, name: str) -> Estimate:
        """Of these very weights, so without any spread among seeds."""
        return _estimate(self._policies[name], [])

    def difference(self, method: str, other: str) -> Estimate:
        lead = self._methods[method] - self._methods[other]
        return _estimate(lead, [self._seeds[method], self._seeds[other]])


def score_matrix(methods: Methods, sides: Sides, at_once: bool = False) -> WinMatrix:
    """With `at_once`, the intervals are wide enough to hold for all the pairs together."""
    pairs = math.comb(len(methods), 2) if at_once else 1
    return {
        a: {b: _method_score(methods[a], methods[b], sides, pairs) for b in methods if b != a}
        for a in methods
    }


def _method_score(
    ours: Sequence[str], theirs: Sequence[str], sides: Sides, comparisons: int
) -> Estimate:
    """The mean over every pairing of two methods' seeds."""
    counted = [sides[policy, against] for policy in ours for against in theirs]
    if len(counted) == 1:
        return _widened(Tally.estimate(*counted[0]), [], comparisons)
    grid = np.array([tally.estimate(who).value for tally, who in counted]).reshape(len(ours), -1)
    each = [tally.groups(who) for tally, who in counted]
    fewest = min(deals.sum() for deals, _ in each)  # every pairing counts alike
    pooled = np.mean([groups * fewest / groups[0].sum() for groups in each], axis=0)
    rng = np.random.default_rng(0)
    weights, prior = rng.exponential(size=(_RESAMPLES, GROUPS)), _prior(rng, 1, (2, _RESAMPLES, 1))
    scores = np.append(grid.mean(), _scores(pooled[None], weights, *prior))
    score = _estimate(scores, [grid.mean(axis=1), grid.mean(axis=0)], comparisons)
    return Estimate(score.value, max(score.low, 0.0), min(score.high, 1.0))


def _prior(rng: np.random.Generator, share: float, shape: tuple[int, ...]) -> np.ndarray:
    return rng.gamma(_PRIOR_SHAPE * share, _PRIOR_SCALE, shape) + _LEAST_PRIOR * share


def _scores(
    groups: np.ndarray, weights: np.ndarray, won: np.ndarray, lost: np.ndarray
) -> np.ndarray:
    """Resamples x matches, like the added deals `won` and `lost`. A match has `Tally.groups`."""
    deals, totals = weights @ groups[:, 0].T, weights @ groups[:, 1].T
    return (totals.clip(0, deals) + won) / (deals + won + lost)


def _refit(start: np.ndarray, wins: np.ndarray) -> np.ndarray:
    """Strengths for many tables of wins at once, by Newton's method. choix would take seconds."""
    strengths, games = np.tile(start, (len(wins), 1)), wins + wins.swapaxes(1, 2)
    for _ in range(_MAX_ITERATIONS):
        expected = expit(strengths[:, :, None] - strengths[:, None])
        slope = (wins - games * expected).sum(axis=2, keepdims=True)
        variances = games * expected * (1 - expected)
        # Adding 1 everywhere holds the strengths' sum still, which the wins leave open.
        curvature = np.eye(len(start)) * variances.sum(axis=2, keepdims=True) - variances + 1
        step = np.linalg.solve(curvature, slope)[:, :, 0]
        lengths = np.ptp(step, axis=1, keepdims=True)
        strengths += step / np.maximum(lengths / _LONGEST_STEP, 1)
        if lengths.max() < _LAST_STEP:
            break
    return strengths


def _estimate(values: np.ndarray, seeds: Iterable[np.ndarray], comparisons: int = 1) -> Estimate:
    """From a figure and its resamples."""
    value, (low, high) = float(values[0]), np.quantile(values[1:], [TAIL, 1 - TAIL]).tolist()
    return _widened(Estimate(value, min(low, value), max(high, value)), seeds, comparisons)


def _widened(of_deals: Estimate, seeds: Iterable[np.ndarray], comparisons: int) -> Estimate:
    """Seeds add a margin of their own, as in Welch's test. With few, it widens the most."""
    (value, low, high), margin = of_deals, 0.0
    spreads = [(each.var(ddof=1) / len(each), len(each) - 1) for each in seeds if len(each) > 1]
    if variance := sum(part for part, _ in spreads):
        freedom = variance**2 / sum(part**2 / count for part, count in spreads)
        margin = critical_value(freedom, comparisons) * math.sqrt(variance)
    widening = critical_value(math.inf, comparisons) / critical_value(math.inf)
    below, above = (math.hypot(widening * r, margin) - r for r in (value - low, high - value))
    return Estimate(value, low - below, high + above)
