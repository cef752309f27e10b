"""Policies that run inside a batch's compiled loop, with no return to Python between decisions."""

import abc
from pathlib import Path
from typing import Any

from addams_env.engine.compile import dispatched
from addams_env.engine.contract import Play
from addams_env.game import Game


def choose(workspace: Any, play: Play, thread: int) -> int:
    """A legal action for the seat to act, from its observation. `thread` indexes any `scratch`."""
    raise NotImplementedError


dispatched(choose, lambda workspace_type: workspace_type.instance_class)


class CompiledPolicy(abc.ABC):
    """A policy that a batch can run for itself."""

    game: Game

    @property
    @abc.abstractmethod
    def sources(self) -> tuple[Path | None, ...]:
        """The folders of its kernels."""

    @abc.abstractmethod
    def workspace(self, threads: int) -> Any:
        """A NamedTuple of working space, whose class has `choose`. It plays as the policy does."""


def is_compiled_for(policy: Any, game: Game) -> bool:
    """A class that only inherits its `workspace` doesn't count, since it may play otherwise."""
    is_compiled = isinstance(policy, CompiledPolicy) and "workspace" in vars(type(policy))
    return is_compiled and policy.game == game
