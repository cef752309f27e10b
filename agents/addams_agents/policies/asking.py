"""Asking a policy that may be a user's own, and naming it if it fails."""

import numpy as np

from addams_env import AddamsError, Policy
from addams_env.engine import arrays


class PolicyError(AddamsError):
    """A policy raised, or returned something other than one legal action a decision."""


def ask_policy(
    failure: str,
    policy: Policy,
    observations: np.ndarray,
    masks: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """One integer for each decision, or else an error that starts with the words `failure`."""
    try:
        answer = policy(observations, masks, rng)
    except Exception as error:  # the user's own code may raise anything
        raise PolicyError(f"{failure}: it raised {type(error).__name__}: {error}") from error
    try:
        return arrays.integers("its actions", answer, len(masks))
    except (ValueError, TypeError, RuntimeError) as error:  # ragged lists, GPU tensors
        raise PolicyError(f"{failure}: {error}") from None
