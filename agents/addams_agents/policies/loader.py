"""Policies by name."""

import functools
import hashlib
import importlib
import inspect
import os
import re
import sys
from pathlib import Path
from typing import Any, NamedTuple

import addams_env
from addams_agents.policies.asking import ask_policy
from addams_agents.policies.heuristic import Heuristic
from addams_agents.policies.network import Network
from addams_agents.policies.search import Search
from addams_env import AddamsError, Game, Policy
from addams_env.checks import quoted, unknown
from addams_env.files import PathLike, exists

# What each short name means today. A versioned name plays the same for ever.
NEWEST = {
    "random": "random-v1",
    "heuristic": "heuristic-v1",
    "search": "search-v1",
    "champion": "champion-v1",
}
RUN_WEIGHTS = "best.safetensors"
CHAMPIONS = Path(__file__).with_name("champions")
_IMPORT_PATH = re.compile(r"[^\W\d][\w.]*:[^\W\d][\w.]*")
_SEARCH_BUDGET = re.compile(r"(search(?:-v\d+)?)@(\d{1,12})")


class PolicyIdentity(NamedTuple):
    """What a result needs to record about a policy."""

    name: str  # versioned, for a shipped policy
    digest: str  # of its weights, or of the source file of a user's own


def load_policy(
    name: PathLike,
    game: str | Game,
    *,
    deterministic: bool = False,
    threads: int | None = None,
    **options: Any,
) -> Policy:
    """The policy called `name`, for a game and its options.

    `name` is `random`, `heuristic`, `search` (or `search@N`, for N simulations a decision),
    `champion`, a run folder, a weights file or `module:attribute`. A network samples its actions
    unless `deterministic`.
    """
    described = addams_env.game(game, **options)
    name, budget = _versioned(name)
    if name == "random-v1":
        return addams_env.random_policy
    if name == "heuristic-v1":
        return Heuristic(described, threads)
    if name == "search-v1":
        return Search(described, budget, threads)
    if name == "champion-v1" and described.name == "card_game":
        return addams_env.random_policy  # there is only ever one action
    weights = _weights_path(name, described)
    if weights is None:
        return _import_policy(name)
    try:
        return Network.load(weights, described, deterministic=deterministic, threads=threads)
    except AddamsError as error:
        shown = name if weights.parent == CHAMPIONS else weights
        raise AddamsError(str(error).replace(str(weights), str(shown))) from None


def load_guarded(name: PathLike, game: Game, threads: int | None = None) -> Policy:
    """Like `load_policy`, but a failure of a user's own policy is an error that names it."""
    policy = load_policy(name, game, threads=threads)
    if not (isinstance(name, str) and _IMPORT_PATH.fullmatch(name)):
        return policy
    return functools.partial(ask_policy, f"policy {name} failed", policy)


def identify_policy(given: PathLike, game: Game) -> PolicyIdentity:
    name, _ = _versioned(given)
    weights = _weights_path(name, game)
    if weights is not None and weights.is_file():
        content = weights.read_bytes()
    elif name in NEWEST.values():
        name = full_name(given)
        content = name.encode()
    else:
        _import_policy(name)
        try:
            source = inspect.getsourcefile(sys.modules[name.partition(":")[0]])
        except TypeError:  # such as a notebook, whose edits no digest would notice
            raise AddamsError(f"{name} has no source file; put it in a module") from None
        content = name.encode() + (Path(source).read_bytes() if source else b"")
    return PolicyIdentity(name, hashlib.sha256(content).hexdigest()[:16])


def full_name(name: PathLike) -> str:
    """A name that will mean the same later and elsewhere: versioned, or an absolute path."""
    name, budget = _versioned(name)
    if name in NEWEST.values():
        return name if budget is None else f"{name}@{budget}"
    return str(Path(name).absolute()) if exists(name) else name


def _versioned(name: PathLike) -> tuple[str, int | None]:
    """The full name, and a search's budget if it has one."""
    if isinstance(name, os.PathLike):
        return str(Path(name).absolute()), None
    if not isinstance(name, str):
        raise AddamsError(f"a policy's name must be text or a path, not {quoted(name)}")
    if name.lower() in NEWEST and not exists(name):
        name = name.lower()
    budgeted = _SEARCH_BUDGET.fullmatch(name)
    short = budgeted[1] if budgeted else name
    return NEWEST.get(short, short), int(budgeted[2]) if budgeted else None


def _weights_path(name: str, game: Game) -> Path | None:
    if name == "champion-v1":
        return CHAMPIONS / f"{game.name}-{game.players}p-v1.safetensors"
    if name in NEWEST.values() or not exists(name):
        return None
    return Path(name, RUN_WEIGHTS) if Path(name).is_dir() else Path(name)


def _import_policy(name: str) -> Policy:
    if not _IMPORT_PATH.fullmatch(name):
        raise AddamsError(unknown("policy", name, [*NEWEST, "a run folder", "module:attribute"]))
    module, _, attribute = name.partition(":")
    try:
        found: Any = importlib.import_module(module)
        for part in attribute.split("."):
            found = getattr(found, part)
    except Exception as error:  # the user's own code may raise anything
        raise AddamsError(f"cannot load policy {name}: {type(error).__name__}: {error}") from error
    if not callable(found) or inspect.isclass(found):
        raise AddamsError(f"{name} must be a callable policy(observations, action_masks, rng)")
    return found
