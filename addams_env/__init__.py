"""Multi-agent environments for The Addams Family Card Game and the Family Reunion Game.

Importing this registers `addams/GAME-v0` with PettingZoo and Gymnasium.
"""

import importlib.metadata
from typing import Any

from addams_env.adapters.aec import AddamsAECEnv
from addams_env.adapters.parallel import AddamsParallelEnv
from addams_env.catalog import game, register_game, register_presets
from addams_env.engine.contract import agent_name
from addams_env.errors import AddamsError, IllegalActionError
from addams_env.game import Game, Properties, Statistic, Topic
from addams_env.games.cards.game import CardGame, CardGameHand, CardGamePickup
from addams_env.games.presets import PRESETS
from addams_env.games.reunion.edition import Edition, load_edition, save_edition
from addams_env.games.reunion.game import FamilyReunion
from addams_env.games.reunion.generator import random_edition
from addams_env.games.reunion.lists import benchmark_editions
from addams_env.runtime.batch import Batch
from addams_env.runtime.nodes import Node
from addams_env.runtime.results import Step
from addams_env.runtime.table import Table
from addams_env.seating.policy import BasePolicy, Cost, MemoryPolicy, Policy, random_policy
from addams_env.seating.turns import Turns

__all__ = [
    "GAMES",
    "AddamsError",
    "BasePolicy",
    "Batch",
    "Cost",
    "Edition",
    "Game",
    "IllegalActionError",
    "MemoryPolicy",
    "Node",
    "Policy",
    "Properties",
    "Statistic",
    "Step",
    "Table",
    "Topic",
    "Turns",
    "agent_name",
    "batch",
    "benchmark_editions",
    "env",
    "game",
    "load_edition",
    "parallel_env",
    "random_edition",
    "random_policy",
    "register_game",
    "save_edition",
]
__version__ = importlib.metadata.version("addams-env")


def env(name: str | Game, **options: Any) -> AddamsAECEnv:
    """A PettingZoo AEC environment.

    It takes the game's options, and `render_mode`, `view`, `events`, `on_illegal`, `dtype` and
    `flatten`.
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


GAMES = tuple(
    register_game(kind).name for kind in (CardGame, CardGamePickup, CardGameHand, FamilyReunion)
)
register_presets(PRESETS)
