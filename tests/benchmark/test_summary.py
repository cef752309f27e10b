"""The summary of many runs, and how often its interval holds the truth."""

import numpy as np
import pytest
from scipy import stats

from addams_agents.benchmark.summary import interquartile_mean, interval, probability_of_improvement

TASKS = 9
NOISES = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "skewed": lambda rng, shape: 1 - rng.exponential(size=shape),
    "heavy-tailed": lambda rng, shape: rng.standard_t(3, size=shape),
}


def coverage(noise, seeds, suites, collapse=0.0):
    """Each suite has its own means and spreads. A run that collapses scores 0."""
    rng, held = np.random.default_rng(0), 0
    for _ in range(suites):
        means = rng.uniform(0.2, 1, (TASKS, 1))
        spreads = np.exp(rng.uniform(np.log(0.005), np.log(0.2), (TASKS, 1)))
        runs = means + spreads * NOISES[noise](rng, (TASKS, 4000))
        runs *= rng.random(runs.shape) >= collapse
        ordered = np.sort(runs, axis=None)
        truth = ordered[len(ordered) // 4 : -len(ordered) // 4].mean()
        _, low, high = interval(runs[:, :seeds])
        held += low <= truth <= high
    return held / suites


def test_the_interval_holds_the_truth_with_five_seeds():
    assert 0.92 <= coverage("normal", 5, 200) <= 0.98


@pytest.mark.slow
@pytest.mark.parametrize(
    ("noise", "collapse", "stated"),
    [("normal", 0, 0.96), ("heavy-tailed", 0, 0.96), ("skewed", 0, 0.92), ("normal", 0.1, 0.92)],
)
def test_the_figures_that_the_docs_give(noise, collapse, stated):
    assert coverage(noise, 5, 1000, collapse) == pytest.approx(stated, abs=0.005)


def test_the_mean_leaves_out_the_best_and_worst_quarters():
    assert interquartile_mean(np.array([[-50, 1, 2, 90], [3, 0, 6, 7]])) == 3


def test_improvement_is_the_mean_of_each_tasks_mann_whitney_share():
    rng = np.random.default_rng(0)
    ours, theirs = rng.integers(4, size=(TASKS, 5)), rng.integers(3, size=(TASKS, 3))
    expected = stats.mannwhitneyu(ours, theirs, axis=1).statistic.mean() / 15
    assert probability_of_improvement(ours, theirs) == pytest.approx(expected)
