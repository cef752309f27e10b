"""Policies that run inside a batch's compiled loop, with no return to Python between decisions."""

import abc
from collections.abc import Callable
from typing import Any, NamedTuple

from addams_env.game import Game


class Chooser(NamedTuple):
    """`choose(slot, rules, observation, mask, tools)` is a kernel that returns a legal action.

    Like any policy it sees only an observation and a mask. `slot` indexes any `scratch` in `tools`.
    """

    choose: Callable[..., int]
    tools: tuple[Any, ...]


class CompiledPolicy(abc.ABC):
    """A policy that a batch can run for itself."""

    game: Game

    @abc.abstractmethod
    def chooser(self, threads: int) -> Chooser:
        """Makes the same choices as calling the policy does."""


def is_compiled_for(policy: Any, game: Game) -> bool:
    """A class that only inherits its `chooser` doesn't count, since it may play otherwise."""
    is_compiled = isinstance(policy, CompiledPolicy) and "chooser" in vars(type(policy))
    return is_compiled and policy.game == game
