"""The games by name."""

import inspect
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import gymnasium
import pettingzoo
from pydantic.fields import FieldInfo

from addams_env.errors import AddamsError
from addams_env.game import Game
from addams_env.options import FILE, in_folder, names_a_file
from addams_env.support.checks import quoted, tidy_name, unknown
from addams_env.support.files import PathLike

GameClass = TypeVar("GameClass", bound=type[Game])

_REQUIRED = ("name", "state_type", "deal", "act", "legal_actions", "write_observation")
# Keywords of the interfaces, commands and recipes that also take a game's options. They can't be
# imported from here, so tests/test_reserved_options.py derives this list from them.
_RESERVED_WORDS = """
    adjust_luck against as_json attacker attackers autoreset autoreset_mode changes
    checkpoint_seconds chunk_games clues config deterministic device dtype error_allowance
    evaluation events exact expert_iteration flatten format game games help heuristic hints history
    imitation init json learner learning minutes mixed model move name names network no_adjust_luck
    no_mixed nodes normalizer num_envs on_illegal on_invalid opponents options out own plot policies
    policy ppo precision progress ray recipe render_mode resume rules samples search seat seed seeds
    self set shaping short show_training size snapshots steps threads transcript unseen
    until_decided view
"""
RESERVED = set(_RESERVED_WORDS.split())
REGISTERED: dict[str, type[Game]] = {}
PRESETS: dict[str, "Preset"] = {}


class Preset(NamedTuple):
    """A game's name and some of its options, which go by a name of their own."""

    game: str
    options: dict[str, Any]


def register_game(kind: GameClass) -> GameClass:
    """Make a game of your own known by its name, in every interface and command.

    Use it as a decorator of `kind`, which is a subclass of `Game`. docs/variants.md says what that
    class defines. PettingZoo and Gymnasium then know the game as `addams/NAME-vN`.
    """
    if not (inspect.isclass(kind) and issubclass(kind, Game)):
        raise AddamsError(f"register_game takes a subclass of Game, not {quoted(kind)}")
    missing = [name for name in _REQUIRED if not hasattr(kind, name)]
    if missing := missing + sorted(kind.__abstractmethods__):
        raise AddamsError(f"{kind.__name__} must define {', '.join(missing)}")
    name = kind.name
    if not (isinstance(name, str) and name.isidentifier() and name == tidy_name(name)):
        raise AddamsError(
            f"a game's name must be lower-case words joined by underscores, not {quoted(name)}"
        )
    earlier = REGISTERED.get(name, kind)  # a notebook may run the same definition again
    if (earlier.__module__, earlier.__qualname__) != (kind.__module__, kind.__qualname__):
        raise AddamsError(f"a game called {name} exists: give {kind.__name__} a name of its own")
    declared = kind.options_type.model_fields
    redefined = set() if FILE in declared["position"].metadata else {"position"}
    if taken := RESERVED & set(declared) | redefined:
        raise AddamsError(f"{name} can't have an option called {min(taken)}, which interfaces use")
    is_new, REGISTERED[name] = name not in REGISTERED, kind
    if is_new or earlier.version != kind.version:
        _register_id(name, kind.version)
    return kind


def register_presets(presets: dict[str, Preset]) -> None:
    """Make each name work wherever a game's does."""
    PRESETS.update(presets)
    for name, preset in presets.items():
        _register_id(name, game_class(preset.game).version)


def _register_id(name: str, version: int) -> None:
    env_id, kwargs, home = f"addams/{name}-v{version}", {"game": name}, "addams_env.adapters"
    pettingzoo.register("aec", env_id, f"{home}.aec:AddamsAECEnv", kwargs=kwargs)
    pettingzoo.register("parallel", env_id, f"{home}.parallel:AddamsParallelEnv", kwargs=kwargs)
    gymnasium.register(
        env_id,
        entry_point=f"{home}.gym_env:AddamsEnv",
        vector_entry_point=f"{home}.vector:AddamsVectorEnv",
        kwargs=kwargs,
        # The environment checks its own order of calls, and a wrapper would hide action_masks().
        order_enforce=False,
        disable_env_checker=True,
    )


def game(name: str | Game, /, **options: Any) -> Game:
    """Return a `Game`: the rules with their options chosen. Every interface takes one as a name.

    Args:
        name: The name of a game, or of a benchmark task such as `five`. It may also be a `Game`.
        **options: The game's options, such as `players` and `max_cycles`. They override those that
            a task or a `Game` already has.
    """
    if isinstance(name, Game):
        return type(name)(**{**name.options, **options}) if options else name
    name, preset = spelled_out(name)
    return game_class(name)(**preset | options)


def spelled_out(name: Any) -> Preset:
    """The game and options that a name stands for. A registered game comes before a preset."""
    name = tidy_name(name)
    is_preset = isinstance(name, str) and name in PRESETS and name not in REGISTERED
    return PRESETS[name] if is_preset else Preset(name, {})


def game_class(name: Any) -> type[Game]:
    name = tidy_name(name)
    if isinstance(name, str) and name in REGISTERED:
        return REGISTERED[name]
    if (meant := spelled_out(name)).options:  # a stored game lists its own options
        raise AddamsError(f"{name} is short for {meant.game} with some options: write those here")
    own = "A game of your own needs register_game first, and --load in a command."
    raise AddamsError(f"{unknown('game', name, REGISTERED | PRESETS)}. {own}")


def all_options() -> dict[str, dict[str, FieldInfo]]:
    """Every option of any game, with its declaration in each game that has it."""
    found: dict[str, dict[str, FieldInfo]] = {}
    for name, kind in REGISTERED.items():
        for option, declared in kind.options_type.model_fields.items():
            found.setdefault(option, {})[name] = declared
    return found


def file_options(options: dict[str, Any]) -> list[str]:
    """Which of these options are given as the path of a file."""
    files = (
        o for o, games in all_options().items() if any(FILE in g.metadata for g in games.values())
    )
    return [option for option in files if names_a_file(options.get(option))]


def files_beside(path: PathLike, options: dict[str, Any]) -> dict[str, Any]:
    """Those options, with their paths taken from the folder of the file that gave them."""
    return {key: in_folder(Path(path).parent, options[key]) for key in file_options(options)}
