"""The policies in a run: loading them, and what a result records about them."""

import hashlib
from dataclasses import dataclass, field
from typing import Any

import numpy as np

import addams_env
from addams_agents.policies.heuristic import Heuristic
from addams_agents.policies.loader import (
    Source,
    default_name,
    is_shipped,
    load_policy,
    name_digest,
    result_name,
)
from addams_agents.policies.network import Network
from addams_agents.policies.scoring import Scored
from addams_agents.policies.tabular import Tabular
from addams_agents.policies.tree_search import TreeSearch
from addams_env import Game
from addams_env.seating.policy import require_fit
from addams_env.seating.turns import AnyPolicy, is_policy

_MAX_QUICK_NODES = 1000


@dataclass(frozen=True, eq=False)
class Entrant:
    name: str  # as results show it
    source: str  # the versioned name to load it by, or a description of an object
    digest: str | None  # of all that decides how it plays; None if that can't be told
    policy: Any = field(repr=False)

    @property
    def is_rule_of_thumb(self) -> bool:
        return self.policy is addams_env.random_policy or type(self.policy) is Heuristic

    @property
    def is_quick(self) -> bool:
        return self.is_rule_of_thumb or type(self.policy) is Network or self._is_shallow

    @property
    def _is_shallow(self) -> bool:
        return type(self.policy) is TreeSearch and self.policy.nodes <= _MAX_QUICK_NODES

    @property
    def is_shipped(self) -> bool:
        """Its code is ours, so threads can share it."""
        return self.is_quick or type(self.policy) is TreeSearch or is_shipped(self.source)

    @property
    def is_deep_search(self) -> bool:
        return self.is_shipped and not self.is_quick

    @property
    def mode(self) -> str:
        """Whether it sampled its actions. Only a user's own policy knows that of itself."""
        if not (self.is_shipped or isinstance(self.policy, Scored | Tabular)):
            return "own"
        is_fixed = getattr(self.policy, "deterministic", type(self.policy) is Heuristic)
        return "deterministic" if is_fixed else "sampled"

    def warm_up(self, game: Game) -> None:
        """Load a shipped policy's compiled code, so that its decisions are timed fairly."""
        if self.is_shipped:
            first = addams_env.batch(game, 1, seed=0).reset()
            self.policy(first.observation, first.action_mask, np.random.default_rng(0))

    def describe(self) -> dict[str, Any]:
        return {"name": self.name, "source": self.source, "digest": self.digest, "mode": self.mode}


def enter(name: str, source: Source, game: Game, deterministic: bool = False) -> Entrant:
    """`deterministic` applies to networks that are loaded by name."""
    if is_policy(source):
        require_fit(source, game, name)
        described = f"<{default_name(source)}>"
        return Entrant(name, described, _object_digest(source, described), source)
    described = result_name(source, game)
    digest = name_digest(described, game)
    policy = load_policy(described, game, deterministic=deterministic, threads=1)
    if name_digest(described, game) != digest:  # a run that is still training saved meanwhile
        return enter(name, source, game, deterministic)
    entrant = Entrant(name, described, digest or _object_digest(policy, described), policy)
    entrant.warm_up(game)
    return entrant


def _object_digest(policy: AnyPolicy, source: str) -> str | None:
    """A network's weights decide how it plays, but only its author knows that of other code."""
    if type(policy) is Network or type(policy) is TreeSearch:
        content = b"".join(tensor.tobytes() for _, tensor in sorted(policy.tensors.items()))
    elif isinstance(declared := getattr(policy, "digest", None), str):
        content = repr((source, declared)).encode()  # two policies may both call themselves "v1"
    else:
        return None
    return hashlib.sha256(content).hexdigest()[:16]
