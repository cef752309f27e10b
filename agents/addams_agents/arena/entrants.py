"""The policies in a run: loading them, and what a result records about them."""

import hashlib
import os
from dataclasses import dataclass, field
from typing import Any

import numpy as np

import addams_env
from addams_agents.policies.heuristic import Heuristic
from addams_agents.policies.loader import NEWEST, identify_policy, load_policy
from addams_agents.policies.network import Network
from addams_agents.policies.weights import Fit
from addams_env import Game, Policy
from addams_env.files import PathLike

Source = PathLike | Policy  # a policy, or a name that `load_policy` accepts


@dataclass(frozen=True)
class Entrant:
    name: str  # as results show it
    source: str  # the versioned name to load it by, or a description of an object
    digest: str | None  # None for an object whose contents can't be told
    policy: Policy = field(repr=False)

    @property
    def is_rule_of_thumb(self) -> bool:
        return self.policy is addams_env.random_policy or isinstance(self.policy, Heuristic)

    @property
    def is_quick(self) -> bool:
        return self.is_rule_of_thumb or isinstance(self.policy, Network)

    @property
    def is_shipped(self) -> bool:
        """Its code is ours, so threads can share it."""
        return self.is_quick or self.source.partition("@")[0] in NEWEST.values()

    @property
    def is_imported(self) -> bool:
        """It was named as module:attribute."""
        return self.digest is not None and not self.is_shipped

    @property
    def mode(self) -> str:
        """Whether it sampled its actions. Only a user's own policy knows that of itself."""
        if isinstance(self.policy, Heuristic) or (
            isinstance(self.policy, Network) and self.policy.deterministic
        ):
            return "deterministic"
        return "sampled" if self.is_shipped else "own"

    def warm_up(self, game: Game) -> None:
        """Load a shipped policy's compiled code, so that its decisions are timed fairly."""
        if self.is_shipped:
            first = addams_env.batch(game, 1, seed=0).reset()
            self.policy(first.observation, first.action_mask, np.random.default_rng(0))

    def describe(self) -> dict[str, Any]:
        return {"name": self.name, "source": self.source, "digest": self.digest, "mode": self.mode}


def default_name(source: Source) -> str:
    if isinstance(source, str | os.PathLike):
        return os.fspath(source)
    return getattr(source, "__name__", type(source).__name__)


def enter(name: str, source: Source, game: Game, deterministic: bool = False) -> Entrant:
    """`deterministic` applies to networks that are loaded by name."""
    if callable(source):
        digest = None
        if isinstance(source, Network):
            Fit.of(source.game).require(game, name)
            digest = _digest_network(source)
        return Entrant(name, f"<{default_name(source)}>", digest, source)
    policy = load_policy(source, game, deterministic=deterministic, threads=1)
    entrant = Entrant(name, *identify_policy(source, game), policy)
    entrant.warm_up(game)
    return entrant


def _digest_network(network: Network) -> str:
    content = b"".join(tensor.tobytes() for _, tensor in sorted(network.tensors.items()))
    return hashlib.sha256(content).hexdigest()[:16]
