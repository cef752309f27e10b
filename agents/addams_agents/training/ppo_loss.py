"""PPO's loss with a pull towards a magnet, and its gradient, over each row's legal actions alone.

    loss = - clipped surrogate + value_weight * squared error - entropy_weight * entropy
           + pull * KL(policy, magnet)

torch would spend as long on this as on a small network, since most actions are illegal.
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from addams_env.engine.compile import compiled, inlined
from addams_env.engine.fields import span_of

FIGURES = "policy_gradient_loss", "value_loss", "entropy_loss", "approx_kl", "clip_fraction", "pull"
_POLICY, _VALUE, _ENTROPY, _APPROX_KL, _CLIPPED, _PULL = range(len(FIGURES))


class Targets(NamedTuple):
    """A row for each decision of a minibatch."""

    masks: ndarray  # rows x actions
    actions: ndarray
    old_logs: ndarray  # of each action's probability when it was taken
    advantages: ndarray
    returns: ndarray


class Weights(NamedTuple):
    clip_range: float
    value: float
    entropy: float
    pull: float


def loss_gradients(
    scores: ndarray, values: ndarray, magnet: ndarray, targets: Targets, weights: Weights
) -> tuple[ndarray, ndarray, ndarray]:
    """Of the summed loss: its gradients by the scores and by the values, and the summed `FIGURES`.

    `magnet` holds the magnet's scores for the first rows. Only those rows feel its pull.
    """
    out = np.zeros_like(scores), np.empty_like(values), np.zeros(len(FIGURES))
    compiled(_differentiate)(scores, values, magnet, targets, weights, *out)
    return out


# fmt: off
def _differentiate(
    scores: ndarray, values: ndarray, magnet: ndarray, targets: Targets, weights: Weights,
    by_scores: ndarray, by_values: ndarray, figures: ndarray,
) -> None:
    for row in range(len(scores)):
        score, mask, gradient = scores[row], targets.masks[row], by_scores[row]
        first, stop = span_of(mask)
        shift, is_pulled = _log_sum(score, mask, first, stop), row < len(magnet)
        magnet_shift = _log_sum(magnet[row], mask, first, stop) if is_pulled else shift
        entropy = divergence = 0.0
        for action in range(first, stop):
            if mask[action]:
                log = score[action] - shift
                gradient[action] = probability = np.exp(log)  # kept here for the next loop
                entropy -= probability * log
                if is_pulled:
                    divergence += probability * (log - magnet[row, action] + magnet_shift)

        log_ratio = score[targets.actions[row]] - shift - targets.old_logs[row]
        ratio, advantage = np.exp(log_ratio), targets.advantages[row]
        clipped = min(max(ratio, 1 - weights.clip_range), 1 + weights.clip_range)
        surrogate = min(ratio * advantage, clipped * advantage)
        is_held_back = (ratio - clipped) * advantage > 0  # the clip has taken its gradient away
        by_log = 0.0 if is_held_back else -ratio * advantage
        error = values[row] - targets.returns[row]

        for action in range(first, stop):
            if mask[action]:
                log = score[action] - shift
                slope = weights.entropy * (log + entropy) - by_log
                if is_pulled:
                    slope += weights.pull * (log - magnet[row, action] + magnet_shift - divergence)
                gradient[action] *= slope
        gradient[targets.actions[row]] += by_log
        by_values[row] = 2 * weights.value * error

        figures[_POLICY] -= surrogate
        figures[_VALUE] += error * error
        figures[_ENTROPY] -= entropy
        figures[_APPROX_KL] += ratio - 1 - log_ratio
        figures[_CLIPPED] += clipped != ratio
        figures[_PULL] += weights.pull * divergence
# fmt: on


@inlined
def _log_sum(score: ndarray, mask: ndarray, first: int, stop: int) -> float:
    """What to take from each legal score, to get the logarithm of its probability."""
    highest, total = np.float32(-np.inf), np.float32(0)
    for action in range(first, stop):
        if mask[action]:
            highest = max(highest, score[action])
    for action in range(first, stop):
        if mask[action]:
            total += np.exp(score[action] - highest)
    return highest + np.log(total)
