"""Policies by name."""

import hashlib
import importlib
import os
import re
from pathlib import Path
from typing import Any

import numpy as np

import addams_env
from addams_agents.games.catalog import knowledge_class
from addams_agents.policies.champions import CHAMPIONS, ENDINGS, champion_file, champion_for
from addams_agents.policies.heuristic import Heuristic
from addams_agents.policies.network import Network
from addams_agents.policies.search import Search
from addams_agents.policies.tabular import Tabular
from addams_agents.policies.weights import RECALL_INPUTS, WeightsHeader, is_onnx, load_tensors
from addams_env import AddamsError, Game, Policy
from addams_env.checks import quoted, unknown
from addams_env.extras import import_extra
from addams_env.files import PathLike, exists
from addams_env.policy import require_fit
from addams_env.turns import AnyPolicy, is_policy

Tensors = dict[str, np.ndarray]
Source = PathLike | AnyPolicy  # a policy, or a name that `load_policy` accepts

# What each short name means today. A versioned name plays the same for ever.
NEWEST = {
    "random": "random-v1",
    "heuristic": "heuristic-v1",
    "search": "search-v1",
    "champion": "champion-v1",  # or another, by the game: see `champion_for`
}
VERSIONED = {*NEWEST.values(), *ENDINGS}
RUN_WEIGHTS = "best.safetensors", "best.onnx"  # a run folder has one of them
_IMPORT_PATH = re.compile(r"[^\W\d][\w.]*:[^\W\d][\w.]*")
_SEARCH_BUDGET = re.compile(r"(search(?:-v\d+)?)@(\d{1,12})")


def load_policy(
    name: PathLike,
    game: str | Game,
    *,
    deterministic: bool = False,
    threads: int | None = None,
    move: bool = False,
    **options: Any,
) -> Policy:
    """The policy called `name`, for a game and its options.

    `name` is `random`, `heuristic`, `search` (or `search@N`, for N simulations a decision),
    `champion`, a run folder, a weights file, an `.onnx` file or `module:attribute`. A network
    samples its actions unless `deterministic`. With `move`, a weights file may have been trained
    for other options of the game, if its layers have the right shapes.
    """
    described = addams_env.game(game, **options)
    name, budget = _versioned(name, described)
    if name == "random-v1":
        return addams_env.random_policy
    if name == "heuristic-v1":
        return Heuristic(described, threads)
    if name == "search-v1":
        return Search(described, budget, threads)
    if name == "champion-v1" and not described.properties.has_choices:
        return addams_env.random_policy  # there is only ever one action
    weights = weights_path(name, described)
    if weights is None:
        return _import_policy(name, described)
    if name in ENDINGS and not weights.is_file():
        raise AddamsError(f"there is no champion for {described!r} called {name}")
    if is_onnx(weights):
        onnx_model = import_extra("addams_agents.policies.onnx_model", "onnx")
        return onnx_model.load_onnx(weights, described, deterministic, move)
    try:
        return _load_weights(weights, described, deterministic, threads, move)
    except AddamsError as error:
        shown = name if weights.parent == CHAMPIONS else weights
        raise AddamsError(str(error).replace(str(weights), str(shown))) from None


def policy_of(source: Source, game: Game, **settings: Any) -> tuple[str, AnyPolicy]:
    """The name that a result gives it, and the policy. `settings` apply to one loaded by name."""
    if is_policy(source):
        require_fit(source, game, default_name(source))
        return default_name(source), source
    return result_name(source, game), load_policy(source, game, **settings)


def default_name(source: Source) -> str:
    if isinstance(source, str | os.PathLike):
        return os.fspath(source)
    return getattr(source, "__name__", type(source).__name__)


def result_name(name: PathLike, game: Game) -> str:
    """The name that a result gives a policy: versioned, for a shipped one."""
    name, budget = _versioned(name, game)
    return name if budget is None else f"{name}@{budget}"


def full_name(name: PathLike, game: Game) -> str:
    """A name that will mean the same later and elsewhere: versioned, or an absolute path."""
    is_path = not is_shipped(name) and exists(name)
    return str(Path(name).absolute()) if is_path else result_name(name, game)


def is_shipped(name: PathLike) -> bool:
    return _versioned(name)[0] in VERSIONED


def is_imported(name: str) -> bool:
    """Whether it is module:attribute."""
    return bool(_IMPORT_PATH.fullmatch(name)) and not exists(name)


def name_digest(name: PathLike, game: Game) -> str | None:
    """Of all that decides how it plays. None for module:attribute, whose code may read anything."""
    weights = weights_path(name, game)
    if weights is not None and weights.is_file():
        return hashlib.sha256(weights.read_bytes()).hexdigest()[:16]
    digest = hashlib.sha256(result_name(name, game).encode()).hexdigest()[:16]
    return digest if is_shipped(name) else None


def _versioned(name: PathLike, game: Game | None = None) -> tuple[str, int | None]:
    """The full name, and a search's budget if it has one."""
    if isinstance(name, os.PathLike):
        return str(Path(name).absolute()), None
    if isinstance(name, type):
        raise AddamsError(f"{name.__name__} is a class: a policy is an object, {name.__name__}()")
    if hasattr(name, "predict"):
        raise AddamsError(f"{type(name).__name__} is no policy; for an SB3 model, use sb3_policy")
    if not isinstance(name, str):
        raise AddamsError(f"a policy's name must be text or a path, not {quoted(name)}")
    if name.lower() in NEWEST and not exists(name):
        name = name.lower()
    if name == "champion" and game:
        return champion_for(game), None
    budgeted = _SEARCH_BUDGET.fullmatch(name)
    short = budgeted[1] if budgeted else name
    return NEWEST.get(short, short), int(budgeted[2]) if budgeted else None


def weights_path(name: PathLike, game: Game) -> Path | None:
    """The file that it is loaded from, if any."""
    name = _versioned(name, game)[0]
    if name in ENDINGS:
        return champion_file(name, game)
    if name in VERSIONED or not exists(name):
        return None
    if not Path(name).is_dir():
        return Path(name)
    plain, graph = (Path(name, file) for file in RUN_WEIGHTS)
    return graph if graph.exists() else plain


def _load_weights(
    path: Path, game: Game, deterministic: bool, threads: int | None, move: bool
) -> Any:
    tensors, header = load_tensors(path, WeightsHeader)
    header.fit.require(game, path, _free_options(game, header, move))
    try:
        if header.inputs == RECALL_INPUTS:
            return Tabular.from_tensors(game, tensors)
        if any(tensor.dtype != np.float32 for tensor in tensors.values()):
            raise AddamsError("its layers must be float32")
        tensors = without_spare_actions(tensors, header, game)
        return Network(game, header.inputs, tensors, deterministic=deterministic, threads=threads)
    except AddamsError as error:
        raise AddamsError(f"{path}: {error}") from None


def _free_options(game: Game, header: WeightsHeader, move: bool) -> set[str]:
    """A network fits every value of what it observes, but clues have a part for each seat."""
    if header.inputs == RECALL_INPUTS:
        return set()
    if header.inputs == "observation":
        return set(game.options if move else game.observed_options)
    free = knowledge_class(type(game)).free_options(header.fit.options)
    return set(game.options) - {"players"} if move else free


def without_spare_actions(tensors: Tensors, header: WeightsHeader, game: Game) -> Tensors:
    """A network on clues that fits many boards has outputs for the actions of the largest."""
    knowledge, actions = knowledge_class(type(game)), len(game.action_names)
    if not (header.inputs.startswith("clues") and knowledge.free_options(header.fit.options)):
        return tensors
    clues = len(knowledge.clues) + len(knowledge.more_clues) * (header.inputs == "clues-v2")
    head = {name: t for name, t in tensors.items() if name.startswith("head.") and t.ndim}
    return tensors | {name: np.delete(t, np.s_[actions:-clues], 0) for name, t in head.items()}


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
    if not _IMPORT_PATH.fullmatch(name):
        choices = [*NEWEST, "a run folder", "a weights or ONNX file", "module:attribute"]
        raise AddamsError(unknown("policy", name, choices))
    found = import_named("policy", name)
    if not is_policy(found):
        forms = "a callable policy(observations, action_masks, rng), or have act(turns, rng)"
        raise AddamsError(f"{name} must be {forms}")
    require_fit(found, game, name)
    return found
