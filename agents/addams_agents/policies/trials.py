"""Judging actions by trying them: sample worlds, take each action in them, and play on."""

from collections.abc import Callable

import numpy as np
from numpy import ndarray

from addams_agents.policies.play import Seated, Until, play
from addams_env import Batch, Step
from addams_env.engine.fields import NONE

TRIALS_AT_ONCE = 8192


def try_actions(
    actions: ndarray,
    worlds_each: int,
    sample_worlds: Callable[[ndarray], Batch],
    judge: Callable[[Batch, Step], ndarray],
    result_shape: tuple[int, ...] = (),
) -> ndarray:
    """The summed results of `actions`, which is decisions x candidates, with NONE for no action.

    `sample_worlds(decisions)` gives a world for each of those rows. A decision's actions meet the
    same worlds and the same chance. `judge` gets the trials just after their actions, and gives
    each a result.
    """
    totals = np.zeros((actions.size, *result_shape))
    count = len(actions) * worlds_each
    at_once = max(TRIALS_AT_ONCE // (actions != NONE).sum(axis=1).max(initial=1), 1)
    for first in range(0, count, at_once):
        decisions = np.arange(first, min(first + at_once, count)) // worlds_each
        worlds, candidates = (actions[decisions] != NONE).nonzero()
        places = decisions[worlds] * actions.shape[1] + candidates
        trials = sample_worlds(decisions).clone(games=worlds)
        np.add.at(totals, places, judge(trials, trials.step(actions.take(places), observe=False)))
    return totals.reshape(*actions.shape, *result_shape)


def marked_actions(is_tried: ndarray) -> ndarray:
    """For `try_actions`, from decisions x actions."""
    return np.where(is_tried, np.arange(is_tried.shape[1]), NONE)


def play_on(
    trials: Batch, step: Step, seated: Seated, until: Until | None = None
) -> tuple[ndarray, ndarray]:
    """Each trial's rewards, with one policy in every seat, and the trials that `until` stopped."""
    rewards, is_over = step.rewards.astype(float), step.terminated | step.truncated
    for games, _, after, _ in play(trials, [seated], now=step, until=until):
        rewards[games], is_over[games] = after.rewards, after.terminated | after.truncated
    return rewards, np.flatnonzero(~is_over)
