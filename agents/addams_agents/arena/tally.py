"""A match's running totals, whose size doesn't grow with its games, and win rates from them."""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from addams_agents.arena.match import Chunk, Match
from addams_env.engine.contract import NOBODY
from addams_env.engine.seeds import boards_of

CONFIDENCE = 0.95
GROUPS = 100  # deal d belongs to group d % GROUPS; ratings are jackknifed over the groups
_MAX_LUCK_WEIGHT = 1.25
# Deals that all score alike don't prove that the next would. The squared deviations count as at
# least this, which then gives about the margin of the rule of three.
_MIN_SQUARED_DEVIATIONS = 1.0


class Estimate(NamedTuple):
    """A value with its 95% interval."""

    value: float
    low: float
    high: float

    @property
    def margin(self) -> float:
        return max(self.high - self.value, self.value - self.low)


def critical_value(degrees_of_freedom: float) -> float:
    return float(stdtrit(degrees_of_freedom, (1 + CONFIDENCE) / 2))


class Tally:
    """An entrant's score in a deal is its wins for each seat that it took: from 0 to 1."""

    def __init__(self, match: Match, precision: float | None = None) -> None:
        self.match, self.precision = match, precision
        self.is_finished = False
        self.expected_games = 0 if precision else match.deals * match.game.players
        self.chunks = self.deals = self.truncated_games = self.reused_games = 0
        count, players = len(match.entrants), match.game.players
        # For each entrant and group, the sums of the products of (1, score, luck) with each other.
        self._moments = np.zeros((count, GROUPS, 3, 3))
        # For each entrant and board: its deals, and the sums of their scores and of their squares.
        self._boards = np.zeros((count, len(match.game.boards), 3))
        self.games_by_seat = np.zeros(count, np.int64)  # rotation makes it the same for each seat
        self.wins_by_seat = np.zeros((count, players), np.int64)
        self.truncated = np.zeros(count, np.int64)
        self.deals_by_wins = np.zeros((count, players + 1), np.int64)
        self.lengths: Counter[int] = Counter()
        self.decisions = np.zeros(count, np.int64)
        self.seconds = np.zeros(count)
        self.answers = np.zeros((count, 3), np.int64)  # as in a chunk

    @property
    def games(self) -> int:
        return self.deals * self.match.game.players

    def add(self, chunk: Chunk, was_saved: bool) -> None:
        """Chunks must come in order."""
        deals, players = chunk.winners.shape
        winning_seats = (chunk.winners + np.arange(players)) % players
        for who in range(len(self.match.entrants)):
            part = chunk.part(who)
            wins, seats = part.won.sum(axis=1), part.seats * players
            terms = np.stack([seats, wins, part.luck], axis=1) / seats[:, None]
            groups = (self.deals + part.deals) % GROUPS
            np.add.at(self._moments[who], groups, terms[:, :, None] * terms[:, None])
            if count := len(self.match.game.boards):
                boards = boards_of(chunk.seeds[part.deals], count)
                np.add.at(self._boards[who], boards, terms[:, 1:2] ** np.arange(3))
            won_from = winning_seats[part.deals][part.won]
            self.games_by_seat[who] += part.seats.sum()
            self.wins_by_seat[who] += np.bincount(won_from, minlength=players)
            self.deals_by_wins[who] += np.bincount(wins, minlength=players + 1)
            self.truncated[who] += part.truncated.sum()
        lengths, counts = np.unique(chunk.lengths, return_counts=True)
        self.lengths.update(dict(zip(lengths.tolist(), counts.tolist(), strict=True)))
        self.truncated_games += int((chunk.winners == NOBODY).sum())
        self.decisions += chunk.decisions
        self.seconds += chunk.seconds
        self.answers += chunk.answers
        self.reused_games += deals * players * was_saved
        self.chunks += 1
        self.deals += deals
        self._judge_progress()

    def win_rate(self, who: int = 0, *, plain: bool = False) -> Estimate:
        return _wilson(*self._sums(who, plain).sum(axis=1).tolist())

    def by_board(self, who: int) -> dict[str, Estimate]:
        """Plain win rates on the boards that were dealt."""
        return {board: _wilson(*sums.tolist()) for board, sums in self._board_sums(who).items()}

    def across_boards(self, who: int) -> Estimate | None:
        """The plain win rate, with an interval that takes the boards for a sample of their kind."""
        if len(boards := self._board_sums(who)) < 2:
            return None
        deals, totals, _ = np.array(list(boards.values())).T
        rate, low, high = self.win_rate(who, plain=True)
        deviations = np.square(totals - rate * deals).sum() * len(boards) / (len(boards) - 1)
        margin = float(critical_value(len(boards) - 1) * deviations**0.5 / deals.sum())
        return Estimate(rate, max(min(low, rate - margin), 0.0), min(max(high, rate + margin), 1.0))

    def variance_ratio(self, who: int = 0, *, plain: bool = False) -> float | None:
        """How many independent games each game is worth. None if the deals all scored alike."""
        deals, total, squares = self._sums(who, plain).sum(axis=1).tolist()
        deviations = squares - total**2 / max(deals, 1)
        if deviations < _MIN_SQUARED_DEVIATIONS:
            return None
        rate = self.win_rate(who, plain=plain).value
        seats = int(self.games_by_seat[who]) * self.match.game.players
        return float(rate * (1 - rate) / seats * deals * (deals - 1) / deviations)

    def jackknife(self, who: int) -> np.ndarray:
        """The win rate over all deals, then with each group left out in turn."""
        deals, totals, _ = self._sums(who, plain=False)
        deals, totals = np.append(0, deals), np.append(0, totals)
        return ((totals.sum() - totals) / np.maximum(deals.sum() - deals, 1)).clip(0, 1)

    def _judge_progress(self) -> None:
        needed = self.match.deals
        if self.precision is not None:
            judged = range(len(self.match.entrants) if self.match.is_mixed else 1)
            margin = max(self.win_rate(who).margin for who in judged)
            needed = min(needed, math.ceil(self.deals * (margin / self.precision) ** 2))
        self.is_finished = self.deals >= needed
        self.expected_games = max(needed, self.deals) * self.match.game.players

    def _board_sums(self, who: int) -> dict[str, np.ndarray]:
        """By name. Boards that play alike count once, under the first of their names."""
        names: dict[str, str] = {}
        found: dict[str, np.ndarray] = {}
        for index in np.flatnonzero(self._boards[who, :, 0]).tolist():
            board = self.match.game.boards[index]
            name = names.setdefault(board.digest, str(board))
            found[name] = found.get(name, 0) + self._boards[who, index]
        return found

    def _sums(self, who: int, plain: bool) -> np.ndarray:
        """For each group: its deals, and the sums of their adjusted scores and of their squares."""
        moments = self._moments[who]
        weight = np.zeros(GROUPS)
        if not plain:
            # Even deals set the weight for odd ones and the reverse, so it adds no bias.
            weight[0::2], weight[1::2] = _luck_weight(moments[1::2]), _luck_weight(moments[0::2])
        (deals, score, luck), (_, score2, both), (_, _, luck2) = moments.transpose(1, 2, 0)
        squares = score2 - 2 * weight * both + weight**2 * luck2
        return np.stack([deals, score - weight * luck, squares])


def _wilson(deals: float, total: float, squares: float) -> Estimate:
    """Wilson's interval, for as many independent games as the deals are worth."""
    rate = min(max(total / max(deals, 1), 0.0), 1.0)
    if deals < 2:
        return Estimate(rate, 0.0, 1.0)
    deviations = max(squares - total**2 / deals, _MIN_SQUARED_DEVIATIONS)
    worth = max(rate * (1 - rate) * deals * (deals - 1) / deviations, deals)
    pull = critical_value(deals - 1) ** 2 / worth
    centre = (rate + pull / 2) / (1 + pull)
    margin = (pull * rate * (1 - rate) + pull**2 / 4) ** 0.5 / (1 + pull)
    low, high = max(centre - margin, 0.0), min(centre + margin, 1.0)
    return Estimate(rate, min(low, rate), max(high, rate))


def _luck_weight(moments: np.ndarray) -> float:
    """The share of measured luck to subtract: the slope of score on luck, whose mean is zero."""
    (deals, score, luck), (_, _, both), (_, _, luck2) = moments.sum(axis=0)
    if luck2 == 0:
        return 0.0
    return float(np.clip((both - score * luck / deals) / luck2, 0, _MAX_LUCK_WEIGHT))
