"""The policies in a run: loading them, and what a result records about them."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

import addams_env
from addams_agents.policies.loader import (
    Source,
    load_policy,
    name_digest,
    own_weights,
    result_name,
)
from addams_agents.policies.sb3_model import adopted
from addams_env import BasePolicy, Cost, Game
from addams_env.seating.policy import as_policy, is_policy


@dataclass(frozen=True, eq=False)
class Entrant:
    name: str  # as results show it
    source: str  # the versioned name to load it by, or a description of an object
    digest: str | None  # of all that decides how it plays; None if that can't be told
    policy: BasePolicy = field(repr=False)
    weights: str | None = None  # the user's file that it was loaded from

    def describe(self) -> dict[str, Any]:
        own = {key: getattr(self, key) for key in ("name", "source", "digest", "weights")}
        return own | {"mode": self.policy.mode}


def enter(name: str, source: Source, game: Game, deterministic: bool = False) -> Entrant:
    """`deterministic` applies to SB3 models, and to networks that are loaded by name."""
    source = adopted(source, game, deterministic)
    if is_policy(source):
        policy = as_policy(source)
        policy.require_fit(game, name)
        described = f"<{policy.name}>"
        return Entrant(name, described, policy.digest_as(described), policy)
    described = result_name(source, game)
    digest = name_digest(described, game)
    policy = as_policy(load_policy(described, game, deterministic=deterministic, threads=1))
    if name_digest(described, game) != digest:  # a run that is still training saved meanwhile
        return enter(name, source, game, deterministic)
    warm_up(policy, game)
    weights = own_weights(described, game)
    return Entrant(name, described, digest or policy.digest_as(described), policy, weights)


def warm_up(policy: BasePolicy, game: Game) -> None:
    """Load any compiled code, so that decisions are timed fairly. An unknown cost may be money."""
    if policy.cost is not Cost.UNKNOWN and not policy.has_memory:
        first = addams_env.batch(game, 1, seed=0).reset()
        policy(first.observation, first.action_mask, np.random.default_rng(0))
