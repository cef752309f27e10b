"""Policies that run inside a batch's compiled loop, with no return to Python between decisions."""

from collections.abc import Callable
from typing import Any, NamedTuple

from addams_env.core.game import Game


class Chooser(NamedTuple):
    """`choose(slot, rules, observation, mask, tools)` is a kernel that returns a legal action.

    Like any policy it sees only an observation and a mask. `slot` indexes any `scratch` in `tools`.
    """

    choose: Callable[..., int]
    tools: tuple[Any, ...]


def is_compiled_for(policy: Any, game: Game) -> bool:
    """Whether a policy has a `chooser(threads)` that plays this game just as the policy does."""
    return "chooser" in vars(type(policy)) and policy.game == game  # a subclass may play otherwise
