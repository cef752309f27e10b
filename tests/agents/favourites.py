"""A new kind of policy, whole in one file. Nothing else in the project knows of it."""

import numpy as np

from addams_agents.policies.stored import StoredPolicy
from addams_env import Cost


class Favourites(StoredPolicy):
    """Takes each legal action in proportion to a fixed liking for it."""

    kinds = ("favourites-v1",)
    cost, is_thread_safe = Cost.QUICK, True

    def probabilities(self, observations, action_masks):
        liking = action_masks * self.tensors["liking"]
        return liking / liking.sum(axis=1, keepdims=True)

    def action_values(self, observations, action_masks):
        return np.where(action_masks, 0.5, np.nan)
