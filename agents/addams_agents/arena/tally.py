"""A match's running totals, whose size doesn't grow with its games, and scores from them."""

import math
from collections import Counter
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import stdtrit

from addams_agents.arena.match import Chunk, Match
from addams_agents.arena.sequential import anytime_margin
from addams_env.engine.contract import NOBODY
from addams_env.engine.seeds import boards_of

TAIL = 0.025  # the probability that an interval misses the truth on each side
GROUPS = 100  # deal d belongs to group d % GROUPS; ratings resample the groups
SCORE, WINS, _LUCK = 1, 2, 3  # places in a deal's terms, which start with a 1
_MAX_LUCK_WEIGHT = 1.25
# A score less its luck may lie outside 0 to 1, so the sequential test allows this much more. Under
# one deal in a thousand lies further still. A test checks on real deals that no bet gains by them.
_LUCK_REACH = 0.5
# Deals that all score alike don't prove that the next would. The squared deviations count as at
# least this, which then gives about the margin of the rule of three.
_MIN_SQUARED_DEVIATIONS = 1.0

Decision = Literal["better", "worse", "undecided"]


class Estimate(NamedTuple):
    """A value with its 95% interval."""

    value: float
    low: float
    high: float

    @property
    def margin(self) -> float:
        return max(self.high - self.value, self.value - self.low)


def critical_value(degrees_of_freedom: float, comparisons: int = 1) -> float:
    """Student's t, for intervals that hold for so many `comparisons` at once (Bonferroni)."""
    return float(stdtrit(degrees_of_freedom, 1 - TAIL / comparisons))


def score_from_counts(wins: int, draws: int, games: int, players: int) -> Estimate:
    """The score of one seat in independent games. With no draws, it is the win rate."""
    return _wilson(games, wins + draws / players, wins + draws / players**2)


class Tally:
    """An entrant's score in a deal is from 0 to 1: its mean over the seats and games it had."""

    def __init__(self, match: Match, precision: float | None = None) -> None:
        self.match, self.precision = match, precision
        self.is_finished = False
        self.expected_games = 0 if precision else match.deals * match.game.players
        self.chunks = self.deals = self.truncated_games = self.reused_games = 0
        count, players = len(match.entrants), match.game.players
        # For each entrant, the sums of the terms (1, score, wins, luck) in each group of deals,
        self._groups = np.zeros((count, GROUPS, 4))
        # and of their products with each other in the even and in the odd deals.
        self._moments = np.zeros((count, 2, 4, 4))
        # For each entrant and board: its deals, and the sums of their scores and of their squares.
        self._boards = np.zeros((count, len(match.game.boards), 3))
        self.games_by_seat = np.zeros(count, np.int64)  # rotation makes it the same for each seat
        self.scores_by_seat = np.zeros((count, players))  # summed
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
        for who in range(len(self.match.entrants)):
            part = chunk.part(who)
            seats, scores = part.seats * players, part.scores.sum(axis=1)
            terms = np.stack([seats, scores, part.wins, part.luck], axis=1) / seats[:, None]
            numbers = self.deals + part.deals
            groups, is_odd = numbers % GROUPS, numbers % 2 == 1
            self._groups[who] += np.transpose([np.bincount(groups, t, GROUPS) for t in terms.T])
            self._moments[who] += [half.T @ half for half in (terms[~is_odd], terms[is_odd])]
            if count := len(self.match.game.boards):
                boards = boards_of(chunk.seeds[part.deals], count)
                np.add.at(self._boards[who], boards, terms[:, [SCORE]] ** np.arange(3))
            self.games_by_seat[who] += part.seats.sum()
            self.scores_by_seat[who] += part.scores.sum(axis=0)
            self.deals_by_wins[who] += np.bincount(part.wins, minlength=players + 1)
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

    def estimate(self, who: int, measure: int = SCORE, *, plain: bool = False) -> Estimate:
        """Of the score or the win rate. A plain one has no luck subtracted."""
        return self._interval(self._sums(who, measure, plain), plain)

    def by_board(self, who: int) -> dict[str, Estimate]:
        """Plain scores on the boards that were dealt."""
        boards = self._board_sums(who).items()
        return {board: self._interval(sums.tolist(), plain=True) for board, sums in boards}

    def decision(self) -> Decision:
        """Whether the first entrant's interval lies wholly above or below an even share."""
        (_, low, high), even = self.estimate(0), 1 / self.match.game.players
        return "better" if low > even else "worse" if high < even else "undecided"

    def across_boards(self, who: int) -> Estimate | None:
        """The plain score, with an interval that takes the boards for a sample of their kind."""
        if len(boards := self._board_sums(who)) < 2:
            return None
        deals, totals, _ = np.array(list(boards.values())).T
        mean, low, high = self.estimate(who, plain=True)
        deviations = np.square(totals - mean * deals).sum() * len(boards) / (len(boards) - 1)
        margin = float(critical_value(len(boards) - 1) * deviations**0.5 / deals.sum())
        return Estimate(mean, max(min(low, mean - margin), 0.0), min(max(high, mean + margin), 1.0))

    def variance_ratio(self, who: int) -> float | None:
        """How many independent games each game is worth. None if the deals all scored alike."""
        deals, total, squares = self._sums(who, SCORE, plain=False)
        deviations = squares - total**2 / max(deals, 1)
        if deviations < _MIN_SQUARED_DEVIATIONS:
            return None
        mean, players = self.estimate(who).value, self.match.game.players
        drawn = self.truncated[who] / (deals * players)
        variance = mean * (1 - mean) - drawn * (players - 1) / players**2  # of one game's score
        seats = int(self.games_by_seat[who]) * players
        return float(max(variance, 0) / seats * deals * (deals - 1) / deviations)

    def groups(self, who: int) -> np.ndarray:
        """2 x GROUPS: the deals in each group, and the sum of their scores less their luck."""
        sums, weights = self._groups[who].T, np.resize(self._luck_weights(who, SCORE), GROUPS)
        return np.stack([sums[0], sums[SCORE] - weights * sums[_LUCK]])

    def _judge_progress(self) -> None:
        needed = self.match.deals
        if self.precision is not None:
            judged = range(len(self.match.entrants) if self.match.is_mixed else 1)
            margin = max(self.estimate(who).margin for who in judged)
            needed = min(needed, math.ceil(self.deals * (margin / self.precision) ** 2))
        if self.match.until_decided and self.decision() != "undecided":
            needed = self.deals
        self.is_finished = self.deals >= needed
        self.expected_games = max(needed, self.deals) * self.match.game.players

    def _interval(self, sums: list[float], plain: bool) -> Estimate:
        deals, total, squares = sums
        if not self.match.until_decided:
            return _wilson(deals, total, squares)
        mean, even = total / deals, 1 / self.match.game.players
        deviations = squares - 2 * even * total + deals * even**2
        reaches = np.array([even, 1 - even]) + (0 if plain or not self.match.value else _LUCK_REACH)
        below, above = (anytime_margin(deals, deviations, reach, TAIL) for reach in reaches)
        return Estimate(*np.clip([mean, mean - below, mean + above], 0, 1).tolist())

    def _board_sums(self, who: int) -> dict[str, np.ndarray]:
        """By name. Boards that play alike count once, under the first of their names."""
        names: dict[str, str] = {}
        found: dict[str, np.ndarray] = {}
        for index in np.flatnonzero(self._boards[who, :, 0]).tolist():
            board = self.match.game.boards[index]
            name = names.setdefault(board.digest, str(board))
            found[name] = found.get(name, 0) + self._boards[who, index]
        return found

    def _sums(self, who: int, measure: int, plain: bool) -> list[float]:
        """The deals, and the sums of a measure less its luck and of the squares of that."""
        moments = self._moments[who]
        weights = np.zeros(2) if plain else self._luck_weights(who, measure)
        totals = moments[:, 0, measure] - weights * moments[:, 0, _LUCK]
        squares = moments[:, measure, measure] - 2 * weights * moments[:, measure, _LUCK]
        squares += weights**2 * moments[:, _LUCK, _LUCK]
        return np.sum([moments[:, 0, 0], totals, squares], axis=1).tolist()

    def _luck_weights(self, who: int, measure: int) -> np.ndarray:
        """The share of luck to subtract in even and in odd deals: the measure's slope on luck.

        Even deals set the weight for odd ones and the reverse, so it adds no bias.
        """
        if self.match.until_decided:  # a bet can't be changed by later deals
            return np.ones(2)
        others = self._moments[who, ::-1]
        mean = others[:, 0, measure] / np.maximum(others[:, 0, 0], 1)
        together = others[:, measure, _LUCK] - mean * others[:, 0, _LUCK]
        alone = others[:, _LUCK, _LUCK]  # luck's mean is zero
        return (together / np.where(alone > 0, alone, 1)).clip(0, _MAX_LUCK_WEIGHT)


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
