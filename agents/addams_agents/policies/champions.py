"""The shipped weights, and which of them `champion` means for a game."""

from pathlib import Path

from addams_agents.policies.weights import WeightsHeader, load_tensors
from addams_env import AddamsError, Game

CHAMPIONS = Path(__file__).with_name("champions")
SPECIALIST, GENERAL = "champion-v1", "general-v1"
# How each versioned name's files end. A specialist fits a game's default options alone.
ENDINGS = {SPECIALIST: "v1", GENERAL: "general-v1"}


def champion_file(name: str, game: Game) -> Path:
    """It may not exist."""
    return CHAMPIONS / f"{game.name}-{game.players}p-{ENDINGS[name]}.safetensors"


def champion_for(game: Game) -> str:
    """The specialist, unless it doesn't fit and the game has a general champion."""
    if champion_file(GENERAL, game).is_file():
        header = load_tensors(champion_file(SPECIALIST, game), WeightsHeader)[1]
        try:
            header.fit.require(game, SPECIALIST, free=())
        except AddamsError:
            return GENERAL
    return SPECIALIST
