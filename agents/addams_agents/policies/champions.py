"""The shipped weights, and which of them `champion` and `search` mean for a game."""

import functools
from pathlib import Path

from addams_agents.policies.stored import fits
from addams_agents.policies.weights import WeightsHeader, load_tensors
from addams_env import Game

CHAMPIONS = Path(__file__).with_name("champions")
SPECIALIST, GENERAL, FINE_TUNED = "champion-v1", "general-v1", "general-v2"
_MAX_FINE_TUNED = 16  # boards of a list, since each takes a few seconds
# How each versioned name's files end. The two of v2 differ only in their budgets.
ENDINGS = {SPECIALIST: "v1", GENERAL: "general-v1", "champion-v2": "v2", "search-v2": "v2"}


def champion_file(name: str, game: Game) -> Path:
    """It may not exist."""
    return CHAMPIONS / f"{game.name}-{game.players}p-{ENDINGS[name]}.safetensors"


def champion_for(game: Game) -> str:
    if has_champion("champion-v2", game):
        return "champion-v2"
    is_quick = can_fine_tune(game) and len(game.boards) <= _MAX_FINE_TUNED
    return FINE_TUNED if is_quick else network_champion_for(game)


def can_fine_tune(game: Game) -> bool:
    """Whether `general-v2` plays it: it has taken over the games of `general-v1`."""
    return has_champion(GENERAL, game)


def network_champion_for(game: Game) -> str:
    """Of those that choose without searching. Where none fits, loading it says why."""
    return _first_that_fits(game, SPECIALIST, GENERAL) or SPECIALIST


def search_for(game: Game) -> str:
    return _first_that_fits(game, "search-v2") or "search-v1"


def has_champion(name: str, game: Game) -> bool:
    """Whether weights of that name were shipped, and trained for this game."""
    path = champion_file(name, game)
    return path.is_file() and fits(_header(path), game)


def _first_that_fits(game: Game, *names: str) -> str | None:
    return next((name for name in names if has_champion(name, game)), None)


@functools.cache  # shipped files never change
def _header(path: Path) -> WeightsHeader:
    return load_tensors(path, WeightsHeader)[1]
