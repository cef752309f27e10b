"""The benchmark's tasks. Nothing here may change without a new `VERSION`, and new references."""

from typing import Any, NamedTuple

import addams_env
from addams_env import Game, catalog

VERSION = "v1"
_MILLION = 10**6
_PANEL = "random-v1", "heuristic-v1", "champion-v1"


class Task(NamedTuple):
    """One experiment. With a panel its measure is the mean score, and otherwise exact NashConv."""

    name: str  # which is also the name of its game
    question: str
    steps: int  # the budget, in decisions that the trainer learns from
    zero: float  # the measure that is normalised to 0: random play's
    one: float = 0.0  # and to 1: an equilibrium's, or that of the strongest shipped champion
    panel: tuple[str, ...] = ()  # the opponents
    games: int = 0  # against each of them
    held_out: tuple[tuple[str, Any], ...] = ()  # options of the test, which no trainer gets

    @property
    def measure(self) -> str:
        return "score" if self.panel else "NashConv"

    def game(self) -> Game:
        """What a trainer gets."""
        name, options = catalog.PRESETS[self.name]
        return addams_env.game(name, **options)

    def test_game(self) -> Game:
        """What its policy is measured on."""
        return addams_env.game(self.game(), **dict(self.held_out))

    def normalised(self, value: float) -> float:
        return (value - self.zero) / (self.one - self.zero)


_TASKS = (
    Task("five", "Can it find a mixed equilibrium in a tiny game?", 8 * _MILLION, zero=0.6667),
    Task("seven", "Can it find one in a game 70 times as large?", 8 * _MILLION, zero=0.6256),
    Task("trio", "Does it come near an equilibrium with three players?", 8 * _MILLION, zero=0.1505),
    Task(
        "eleven",
        "Can it find an equilibrium among 210,650 observations?",
        12 * _MILLION,
        zero=0.2363,
    ),
    Task(
        "hand",
        "Can it learn a long game of secret, simultaneous choices?",
        30 * _MILLION,
        zero=0.1772,
        one=0.8472,
        panel=_PANEL,
        games=2000,
    ),
    Task(
        "pickup",
        "Can it credit a choice that pays off many moves later?",
        30 * _MILLION,
        zero=0.2497,
        one=0.9341,
        panel=_PANEL,
        games=2000,
    ),
    Task(
        "reunion_2p",
        "Can it find a small edge under heavy luck?",
        10 * _MILLION,
        zero=0.3597,
        one=0.6166,
        panel=_PANEL,
        games=20_000,
    ),
    Task(
        "reunion_4p",
        "Can it find a small edge at a table of four?",
        10 * _MILLION,
        zero=0.16,
        one=0.35,
        panel=_PANEL,
        games=20_000,
    ),
    Task(
        "unseen_boards",
        "Does what it learns on 200 boards carry over to 100 others?",
        4 * _MILLION,
        zero=0.3512,
        one=0.5929,
        panel=("random-v1", "heuristic-v1", "general-v1"),
        games=20_000,
        held_out=(("edition", {"benchmark": "test-v1", "count": 100}),),
    ),
)
SUITE = {task.name: task for task in _TASKS}
