"""What a timed job is, and the tables that jobs run on. No code was tuned to these tables."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import addams_env

OWN_EDITION = Path(__file__).parents[2] / "configs" / "midnight_crypt.toml"


class Case(NamedTuple):
    name: str
    options: dict[str, Any]

    def game(self) -> addams_env.Game:
        return addams_env.game(self.name, **self.options)

    def flags(self) -> list[str]:
        return [f"--{key.replace('_', '-')}={value}" for key, value in self.options.items()]


CARDS = Case("card_game_hand", {"players": 3})
BOARD = Case("family_reunion", {"players": 5, "edition": OWN_EDITION})
OUR_BOARD = Case("family_reunion", {"players": 5})  # for the policies that fit no other

Run = Callable[[], object]
Prepare = Callable[[Case, Any], Run]  # from a case and a size; only the run is on the clock


class Job(NamedTuple):
    name: str
    unit: str
    sizes: tuple[Any, ...]
    prepare: Prepare
    cases: tuple[Case | None, Case | None] = CARDS, BOARD
