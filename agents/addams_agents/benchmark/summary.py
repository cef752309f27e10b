"""One score for many tasks, after arXiv 2108.13264. Scores are normalised, as tasks x seeds."""

import numpy as np
from scipy import stats

from addams_agents.arena.tally import Estimate

MIN_SEEDS, ADVISED_SEEDS = 3, 5  # for any interval, and for one that is close to 95%
_TRIMMED = 0.25  # of the runs, at each end
_RESAMPLES = 2000
_TAIL = 0.025  # on each side of a 95% interval


def interquartile_mean(scores: np.ndarray) -> float:
    """The mean of the middle half of all the runs."""
    return float(stats.trim_mean(scores, _TRIMMED, axis=None))


def interval(scores: np.ndarray) -> Estimate:
    """A stratified bootstrap: each task's seeds are drawn again, and the tasks stay.

    With few seeds, the draws' own 2.5% and 97.5% points lie too close together. So the interval
    is their standard deviation times Student's t.
    """
    tasks, seeds = scores.shape
    drawn = np.random.default_rng(0).integers(seeds, size=(_RESAMPLES, tasks, seeds))
    again = np.take_along_axis(scores[None], drawn, axis=2).reshape(_RESAMPLES, -1)
    spread = stats.trim_mean(again, _TRIMMED, axis=1).std() * np.sqrt(seeds / (seeds - 1))
    margin = float(spread * stats.t.isf(_TAIL, _degrees_of_freedom(scores)))
    # Only whole runs are trimmed, which biases the mean. Four copies lose exactly a quarter.
    value, exact = interquartile_mean(scores), interquartile_mean(scores.repeat(4))
    return Estimate(value, min(value, exact) - margin, max(value, exact) + margin)


def _degrees_of_freedom(scores: np.ndarray) -> float:
    """Welch's, for the runs as the mean feels them: those that it trims count as its limits."""
    variances = np.clip(scores, *np.quantile(scores, [_TRIMMED, 1 - _TRIMMED])).var(axis=1)
    tasks = variances.sum() ** 2 / (variances**2).sum() if variances.any() else 1
    return tasks * (scores.shape[1] - 1)


def probability_of_improvement(ours: np.ndarray, theirs: np.ndarray) -> float:
    """That one of our runs beats one of theirs, on a task drawn at random. A tie counts half."""
    return float(np.sign(ours[:, :, None] - theirs[:, None, :]).mean() + 1) / 2
