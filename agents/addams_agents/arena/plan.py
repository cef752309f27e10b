"""The settings of a run, checked and with their defaults settled."""

import importlib.metadata
import numbers
from collections.abc import Sequence
from typing import Any

from addams_agents.arena.entrants import Entrant
from addams_agents.arena.luck import value_function
from addams_agents.arena.match import Match
from addams_env import AddamsError, Cost, Game
from addams_env.engine.seeds import checked_seed
from addams_env.support.checks import quoted, whole_number

FORMAT = 3  # of results and saved chunks; it changes whenever a seed could give other results
DEFAULT_GAMES = 10_000
MAX_GAMES = 10**10
MIN_PRECISION, MAX_PRECISION = 0.0001, 0.25
MAX_CHUNK_GAMES = 2**16
QUICK_CHUNK_GAMES = 8192
# By a policy's declared cost and never by the clock, since a chunk's size affects the results.
CHUNK_GAMES = {
    Cost.RULE_OF_THUMB: QUICK_CHUNK_GAMES,
    Cost.QUICK: QUICK_CHUNK_GAMES,
    Cost.SEARCH: 64,
    Cost.UNKNOWN: 256,
}
# Between rules of thumb, more games narrow an interval faster than measuring luck does.
MAX_ADJUSTED_RULE_GAMES = 100_000
_PACKAGES = ("addams-env", "numpy", "numba", "scipy")


class Plan:
    def __init__(
        self,
        game: Game,
        seed: int,
        games: int | None,
        precision: float | None,
        adjust_luck: bool | None,
        chunk_games: int | None,
        until_decided: bool = False,
    ) -> None:
        if precision is not None:
            is_number = isinstance(precision, numbers.Real)
            if not (is_number and MIN_PRECISION <= precision <= MAX_PRECISION):
                limits = f"from {MIN_PRECISION} to {MAX_PRECISION}"
                raise AddamsError(f"precision must be a number {limits}, not {quoted(precision)}")
            precision = float(precision)
        if games is None:
            games = DEFAULT_GAMES if precision is None else MAX_GAMES
        if until_decided not in (True, False):
            raise AddamsError(f"until_decided must be True or False, not {quoted(until_decided)}")
        if adjust_luck not in (None, True, False):
            raise AddamsError(f"adjust_luck must be True, False or None, not {quoted(adjust_luck)}")
        if chunk_games is not None:
            chunk_games = whole_number("chunk_games", chunk_games, 1, MAX_CHUNK_GAMES)
        self.games = whole_number("games", games, 1, MAX_GAMES)  # with a precision, at most
        self.game, self.seed, self.precision = game, int(checked_seed(seed)), precision
        self.adjust_luck, self.until_decided = adjust_luck, bool(until_decided)
        self.chunk_games = None if until_decided else chunk_games  # the test sets its own chunks

    def match(self, entrants: Sequence[Entrant], is_mixed: bool = False, stream: int = 0) -> Match:
        """Games are rounded up to whole deals."""
        adjust_luck, costs = self.adjust_luck, {entrant.policy.cost for entrant in entrants}
        if adjust_luck is None:
            is_fixed = self.precision is None and not self.until_decided
            is_long = is_fixed and self.games > MAX_ADJUSTED_RULE_GAMES
            adjust_luck = not (is_long and costs == {Cost.RULE_OF_THUMB})
        chunk_games = self.chunk_games or min(CHUNK_GAMES[cost] for cost in costs)
        deals, chunk_deals = (-(-n // self.game.players) for n in (self.games, chunk_games))
        value = value_function(self.game) if adjust_luck else None
        kind = is_mixed, stream, self.until_decided
        return Match(self.game, tuple(entrants), self.seed, deals, chunk_deals, value, *kind)

    def describe(self) -> dict[str, Any]:
        """With the policies, all that it takes to repeat the run."""
        return {
            "format": FORMAT,
            "game": self.game.name,
            "game_version": self.game.version,
            "options": self.game.json_options(),
            "seed": self.seed,
            "games": self.games,
            "precision": self.precision,
            "adjust_luck": self.adjust_luck,
            "chunk_games": self.chunk_games,
            "versions": {name: importlib.metadata.version(name) for name in _PACKAGES},
        }
