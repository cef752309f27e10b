"""Policies that run inside a batch's compiled loop, with no return to Python between decisions.

Such a policy sets `runs_in_kernels`. It has `sources`, the folders of its kernels, and
`workspace(threads)`, which gives a NamedTuple of working space whose class has `choose`.
"""

from typing import Any

from addams_env.engine.compile import dispatched
from addams_env.engine.contract import Play
from addams_env.game import Game


def choose(workspace: Any, play: Play, thread: int) -> int:
    """A legal action for the seat to act, from its observation. `thread` indexes any `scratch`."""
    raise NotImplementedError


dispatched(choose, lambda workspace_type: workspace_type.instance_class)


def is_compiled_for(policy: Any, game: Game) -> bool:
    return getattr(policy, "runs_in_kernels", False) and policy.game == game
