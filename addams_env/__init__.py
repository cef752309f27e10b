"""Multi-agent environments for The Addams Family Card Game and the Family Reunion Game.

Importing this registers `addams/GAME-v0` with PettingZoo and Gymnasium.
"""

import importlib.metadata
from typing import Any

from addams_env.adapters.aec import AddamsAECEnv
from addams_env.adapters.parallel import AddamsParallelEnv
from addams_env.adapters.text_env import AddamsTextEnv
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
    "text_env",
]
__version__ = importlib.metadata.version("addams-env")


def env(name: str | Game, **options: Any) -> AddamsAECEnv:
    """Make a PettingZoo AEC environment.

    Each agent observes a dict with the keys `observation` and `action_mask`.

    Args:
        name: The name of a game, such as `"family_reunion"`, or a `Game`.
        **options: The game's own options, such as `players`, and any of those below.

    Keyword Args:
        flatten: True by default, which gives one flat `Box`. False gives a `Dict` of named fields.
        dtype: The type of the observations: `"float32"` (the default), `"float64"`, `"int8"` or
            `"uint8"`.
        on_illegal: What an action outside the mask does. `"raise"` is the default. With
            `"random"`, a random legal action is played instead.
        render_mode: None, `"ansi"`, `"rgb_array"` or `"human"`.
        view: Whose view `render` shows: an agent's name, or `"spectator"` for every hidden card.
            By default it is the agent that acts next.
        events: Whether to keep what happens between decisions, in `env.table.events`.
    """
    return AddamsAECEnv(name, **options)


def parallel_env(name: str | Game, **options: Any) -> AddamsParallelEnv:
    """Make a PettingZoo Parallel environment. `name` and `options` are as for `env`.

    All the agents that have a choice act in one step. The others send 0, None or nothing.
    """
    return AddamsParallelEnv(name, **options)


def text_env(name: str | Game, **options: Any) -> AddamsTextEnv:
    """Make a Gymnasium environment for one language model: a prompt out, and a reply in.

    Args:
        name: The name of a game, such as `"five"`, or a `Game`.
        **options: The game's own options, such as `players`, and any of those below.

    Keyword Args:
        opponents: A policy for the other seats, or a list to draw from. By default they play at
            random.
        seat: The model's seat. By default it is drawn for each game.
        on_invalid: What an invalid reply does. `"forfeit"`, the default, ends the episode with a
            reward of -1. With `"random"`, a random legal move is played instead.
        history: How many lines of past events a prompt has: 40 by default, or None for all.
        rules: Your own words for the rules.
        short: Whether to leave the rules and the history out of a prompt, and ask for a bare
            number. The rules stay if you give them, or if they differ between the game's boards.
        render_mode: As for `env`.
        view: As for `env`.
    """
    return AddamsTextEnv(name, **options)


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
    """Make many games that step together. This is the fastest interface.

    Args:
        name: The name of a game, or a `Game`.
        size: The number of games, up to 4,194,304.
        seed: It gives each game a seed of its own. By default it is random.
        threads: The most cores to use. The default is all. It never changes the results.
        autoreset: Whether a finished game restarts at once. If not, it stays finished,
            and takes only action 0.
        events: Whether each `Step` reports what happened. The batch then uses one thread.
        on_illegal: `"raise"`, or `"random"` to play a random legal action instead.
        **options: The game's own options, such as `players`.

    Returns:
        A `Batch`. Call its `reset` before the first step.
    """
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
