"""Counting what happened in whole games, from their events."""

from collections import Counter, defaultdict

import numpy as np

from addams_env import Game

COUNTED_EVENTS = ("win", "flip", "battle", "take", "out", "mover", "spin", "land", "race")


class Counts:
    """Running totals. `of[topic][value]` is how often that value has come up."""

    def __init__(self, game: Game) -> None:
        self.game = game
        self.of: defaultdict[str, Counter[int]] = defaultdict(Counter)

    def add(self, events: np.ndarray, games: int) -> None:
        """Count `games` whole games, whose counted events are grouped by game and in order."""
        wins = events[self._is(events, "win")]
        self._count("winning_seat", wins["seat"])
        if "spin" in self.game.event_names:
            self._add_reunions(events, wins, games)
        else:
            self._add_card_games(events, games)

    def _add_card_games(self, events: np.ndarray, games: int) -> None:
        # A duel ends when its table is taken, or when both players go out and nobody takes it.
        follows_cards = np.roll(self._is(events, "flip") | self._is(events, "battle"), 1)
        ends = self._is(events, "take") | (self._is(events, "out") & follows_cards)
        self._count("length", np.bincount(events["game"][ends], minlength=games))
        pairs = np.diff(np.cumsum(self._is(events, "flip"))[ends], prepend=0) // 2
        battles = np.diff(np.cumsum(self._is(events, "battle"))[ends], prepend=0)
        self._count("battle_length", pairs[battles > 0])

    def _add_reunions(self, events: np.ndarray, wins: np.ndarray, games: int) -> None:
        spins, picks = events[self._is(events, "spin")], events[self._is(events, "mover")]
        self._count("length", np.bincount(spins["game"], minlength=games))
        self._count("landing", events["value"][self._is(events, "land")])
        self._count("racer", events["seat"][self._is(events, "race")])
        movers = picks["value"].reshape(games, self.game.players)
        self._count("mover", movers)
        self._count("winning_mover", movers[wins["game"], wins["seat"]])
        starters = spins["seat"][np.searchsorted(spins["game"], wins["game"])]
        self._count("winning_turn", (wins["seat"] - starters) % self.game.players)

    def _is(self, events: np.ndarray, kind: str) -> np.ndarray:
        return events["kind"] == self.game.event_names.index(kind)

    def _count(self, topic: str, values: np.ndarray) -> None:
        distinct, times = np.unique(values, return_counts=True)
        self.of[topic].update(dict(zip(distinct.tolist(), times.tolist(), strict=True)))
