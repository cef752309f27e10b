"""Policies by name."""

import importlib
import os
import re
from pathlib import Path
from typing import Any

import addams_env
from addams_agents.games.catalog import planner_of
from addams_agents.policies.champions import (
    CHAMPIONS,
    ENDINGS,
    FINE_TUNED,
    champion_file,
    champion_for,
    network_champion_for,
    search_for,
)
from addams_agents.policies.general import load_general
from addams_agents.policies.heuristic import Heuristic
from addams_agents.policies.sb3_model import SB3Model, adopted, is_sb3_model
from addams_agents.policies.search import Search
from addams_agents.policies.stored import load_weights
from addams_agents.policies.weights import is_onnx
from addams_env import AddamsError, BasePolicy, Game
from addams_env.seating.policy import AnyPolicy, as_policy, digest_of, is_policy
from addams_env.support.checks import quoted, unknown
from addams_env.support.extras import import_extra
from addams_env.support.files import PathLike, exists

Source = PathLike | AnyPolicy | SB3Model  # the first is a name that `load_policy` accepts

# What each short name means today. A versioned name plays the same for ever.
NEWEST = {
    "random": "random-v1",
    "heuristic": "heuristic-v1",
    "search": "search-v2",  # these two only where they fit: see champions.py
    "champion": "champion-v2",
}
VERSIONED = {*NEWEST.values(), "search-v1", FINE_TUNED, *ENDINGS}
RUN_WEIGHTS = "best.safetensors", "best.onnx"  # a run folder has one of them
_IMPORT_PATH = re.compile(r"[^\W\d][\w.]*:[^\W\d][\w.]*")
_SEARCH_AT = re.compile(r"(search(?:-v\d+)?)@")
_SEARCH_BUDGET = re.compile(_SEARCH_AT.pattern + r"(\d{1,12}|\d{1,3}(?:[,_]\d{3}){1,3})")
_NEWEST_THAT_FITS = {"champion": champion_for, "search": search_for}


def load_policy(
    name: PathLike,
    game: str | Game,
    *,
    deterministic: bool = False,
    threads: int | None = None,
    move: bool = False,
    nodes: int | None = None,
    **options: Any,
) -> Any:
    """Load a policy by its name.

    Args:
        name: `random`, `heuristic`, `champion` or `search`, or a version such as `champion-v2`.
            `search@N` has a budget of N for each decision. It may also be a training run's folder,
            a weights file, an `.onnx` file, or `module:attribute`.
        game: The name of the game that it will play, or a `Game`.
        deterministic: Whether a network plays its likeliest action. By default it samples.
        threads: The most cores to use.
        move: Whether to accept weights that were trained for other options or another board. Their
            layers must still have the right shapes.
        nodes: Another budget, for weights that search.
        **options: The game's own options, such as `players`.

    Returns:
        A policy. Call it as `policy(observations, action_masks, rng)`, with arrays that have a row
        for each decision, and it returns one action for each row. A policy with memory has
        `act(turns, rng)` instead.
    """
    described = addams_env.game(game, **options)
    name, budget = _versioned(name, described)
    weights = weights_path(name, described)
    if nodes is not None and (budget is not None or weights is None or is_onnx(weights)):
        raise AddamsError(f"{name} takes no `nodes`: it doesn't search, or its name gives a budget")
    budget = nodes if budget is None else budget
    if name == "random-v1":
        return addams_env.random_policy
    if name == "heuristic-v1":
        return Heuristic(described, threads)
    if name == "search-v1":
        return Search(described, budget, threads)
    if name == FINE_TUNED:
        return load_general(described, deterministic=deterministic, threads=threads)
    if name in ENDINGS and not described.properties.has_choices:
        return addams_env.random_policy  # there is only ever one action
    if weights is None:
        return _import_policy(name, described)
    if name == "search-v2" and budget is None:
        budget = planner_of(described).default_nodes
    if weights.suffix.lower() == ".zip":
        raise AddamsError(
            f"{weights} looks like an SB3 model, and loading one can run code. If you trust it, "
            'load it with SB3, and call sb3_policy(model, GAME).save("agent.onnx")'
        )
    if is_onnx(weights):
        onnx_model = import_extra("addams_agents.policies.onnx_model", "onnx")
        return onnx_model.load_onnx(weights, described, deterministic, move)
    try:
        settings: dict[str, Any] = {"deterministic": deterministic, "threads": threads}
        return load_weights(weights, described, move=move, nodes=budget, **settings)
    except AddamsError as error:
        shown = name if weights.parent == CHAMPIONS else weights
        raise AddamsError(str(error).replace(str(weights), str(shown))) from None


def policy_of(source: Source, game: Game, **settings: Any) -> tuple[str, BasePolicy]:
    """The name that a result gives it, and the policy. `settings` apply to one loaded by name."""
    source = adopted(source, game)
    if is_policy(source):
        policy = as_policy(source)
        policy.require_fit(game, policy.name)
        return policy.name, policy
    name = result_name(source, game)
    return name, as_policy(load_policy(name, game, **settings))


def default_name(source: Source) -> str:
    if isinstance(source, str | os.PathLike):
        return os.fspath(source)
    return type(source).__name__ if is_sb3_model(source) else as_policy(source).name


def result_name(name: PathLike, game: Game) -> str:
    """The name that a result gives a policy: versioned, for a shipped one."""
    name, budget = _versioned(name, game)
    return name if budget is None else f"{name}@{budget}"


def full_name(name: PathLike, game: Game) -> str:
    """A name that will mean the same later and elsewhere: versioned, or an absolute path."""
    is_path = not is_shipped(name) and exists(name)
    return str(Path(name).absolute()) if is_path else result_name(name, game)


def network_name(name: str, game: Game) -> str:
    """The same name, unless it is `champion`: then the shipped network that doesn't search."""
    return network_champion_for(game) if _as_shipped(name) == "champion" else name


def is_shipped(name: PathLike) -> bool:
    return _versioned(name)[0] in VERSIONED


def is_imported(name: str) -> bool:
    """Whether it is module:attribute."""
    return bool(_IMPORT_PATH.fullmatch(name)) and not exists(name)


def name_digest(name: PathLike, game: Game) -> str | None:
    """Of all that decides how it plays. None for module:attribute, whose code may read anything."""
    name = result_name(name, game)
    weights = weights_path(name, game)
    if weights is not None and weights.is_file():
        has_own_budget = _versioned(name)[0] == "search-v2"
        content = weights.read_bytes() + name.encode() * has_own_budget
    elif is_shipped(name):
        content = name.encode()
    else:
        return None
    return digest_of(content)


def _versioned(name: PathLike, game: Game | None = None) -> tuple[str, int | None]:
    """The full name, and a search's budget if it has one."""
    if isinstance(name, os.PathLike):
        return str(Path(name).absolute()), None
    if isinstance(name, type):
        raise AddamsError(f"{name.__name__} is a class: a policy is an object, {name.__name__}()")
    if is_sb3_model(name):
        raise AddamsError(
            "an SB3 model needs no loading; sb3_policy(model, GAME) makes it a policy"
        )
    if not isinstance(name, str):
        raise AddamsError(f"a policy's name must be text or a path, not {quoted(name)}")
    name = _as_shipped(name)
    budgeted = _SEARCH_BUDGET.fullmatch(name)
    short, budget = (budgeted[1], int(budgeted[2].replace(",", ""))) if budgeted else (name, None)
    if game and short in _NEWEST_THAT_FITS:
        return _NEWEST_THAT_FITS[short](game), budget
    return NEWEST.get(short, short), budget


def _as_shipped(name: str) -> str:
    """A short name may be typed with capitals, unless a file or folder is called that."""
    return name.lower() if name.lower() in NEWEST and not exists(name) else name


def weights_path(name: PathLike, game: Game) -> Path | None:
    """The file that it is loaded from, if any."""
    name = _versioned(name, game)[0]
    if name in ENDINGS:
        if not (path := champion_file(name, game)).is_file() and game.properties.has_choices:
            raise AddamsError(f"there is no {name} for {game!r}")
        return path
    if name in VERSIONED or not exists(name):
        return None
    if not Path(name).is_dir():
        return Path(name)
    plain, graph = (Path(name, file) for file in RUN_WEIGHTS)
    return graph if graph.exists() else plain


def own_weights(source: Source, game: Game) -> str | None:
    """The user's file that it is loaded from. Results name it, since a folder has several."""
    if not isinstance(source, str | os.PathLike) or is_shipped(source):
        return None
    path = weights_path(source, game)
    return None if path is None else str(path)


def import_named(what: str, name: str) -> Any:
    """The object that module:attribute names."""
    module, _, attribute = name.partition(":")
    try:
        found: Any = importlib.import_module(module)
        for part in attribute.split("."):
            found = getattr(found, part)
    except Exception as error:  # the user's own code may raise anything
        raise AddamsError(f"cannot load {what} {name}: {type(error).__name__}: {error}") from error
    return found


def _import_policy(name: str, game: Game) -> Any:
    if _SEARCH_AT.match(name):
        raise AddamsError(f"the budget in {quoted(name)} must be a whole number, as in search@5000")
    if not _IMPORT_PATH.fullmatch(name):
        choices = [*NEWEST, "a run folder", "a weights or ONNX file", "module:attribute"]
        raise AddamsError(unknown("policy", name, choices))
    found = import_named("policy", name)
    if not is_policy(found):
        forms = "a callable policy(observations, action_masks, rng), or have act(turns, rng)"
        raise AddamsError(f"{name} must be {forms}")
    as_policy(found).require_fit(game, name)
    return found
