"""Multi-agent environments for The Addams Family Card Game and the Family Reunion Game.

Importing this registers `addams/GAME-v0` with PettingZoo and Gymnasium.
"""

import importlib.metadata
from typing import Any

import gymnasium
import pettingzoo

from addams_env.adapters.aec import AddamsAECEnv
from addams_env.adapters.parallel import AddamsParallelEnv
from addams_env.catalog import GAMES, game
from addams_env.engine.batch import Batch
from addams_env.engine.results import Step
from addams_env.engine.table import Table
from addams_env.errors import AddamsError, IllegalActionError
from addams_env.game import VERSION, Game
from addams_env.games.reunion.edition import Edition, load_edition
from addams_env.games.reunion.generator import random_edition, save_edition
from addams_env.policy import Policy, random_policy

__all__ = [
    "GAMES",
    "AddamsError",
    "Batch",
    "Edition",
    "Game",
    "IllegalActionError",
    "Policy",
    "Step",
    "Table",
    "batch",
    "env",
    "game",
    "load_edition",
    "parallel_env",
    "random_edition",
    "random_policy",
    "save_edition",
]
__version__ = importlib.metadata.version("addams-env")


def env(name: str | Game, **options: Any) -> AddamsAECEnv:
    """A PettingZoo AEC environment.

    Besides the game's own options it takes `render_mode`, `view`, `events` and `on_illegal`.
    """
    return AddamsAECEnv(name, **options)


def parallel_env(name: str | Game, **options: Any) -> AddamsParallelEnv:
    """A PettingZoo Parallel environment, with the same options as `env`."""
    return AddamsParallelEnv(name, **options)


def batch(
    name: str | Game,
    size: int,
    *,
    seed: int | None = None,
    threads: int | None = None,
    autoreset: bool = True,
    events: bool = False,
    on_illegal: str = "raise",
    **options: Any,
) -> Batch:
    """`size` games, advanced together. By default a large batch uses every core."""
    return Batch(
        game(name, **options),
        size,
        seed=seed,
        threads=threads,
        autoreset=autoreset,
        events=events,
        on_illegal=on_illegal,
    )


def _register(name: str) -> None:
    env_id, kwargs = f"addams/{name}-v{VERSION}", {"game": name}
    pettingzoo.register("aec", env_id, AddamsAECEnv, kwargs=kwargs)
    pettingzoo.register("parallel", env_id, AddamsParallelEnv, kwargs=kwargs)
    gymnasium.register(
        env_id,
        entry_point="addams_env.adapters.gym_env:AddamsEnv",
        vector_entry_point="addams_env.adapters.vector:AddamsVectorEnv",
        kwargs=kwargs,
        # The environment checks its own order of calls, and a wrapper would hide action_masks().
        order_enforce=False,
        disable_env_checker=True,
    )


for _name in GAMES:
    _register(_name)
