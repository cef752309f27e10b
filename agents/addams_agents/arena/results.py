"""A score with its counts, and the other figures of one policy in one match."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Any, Self

from addams_agents.arena.listings import as_data
from addams_agents.arena.tally import WINS, Estimate, Tally, score_from_counts
from addams_agents.arena.wording import percent


@dataclass(frozen=True)
class Score:
    """How one player did in some games. A win counts 1, and a draw counts 1 / players.

    Attributes:
        score: The mean over the games. Equal policies get 1 / players.
        score_low: The low end of its 95% interval.
        score_high: The high end.
        win_rate: The share of games won. `low` and `high` are its interval.
        games: The number of games, which `wins`, `draws` and `losses` add up to.
        truncated: The games that reached the time limit. These are the draws.
    """

    score: float
    score_low: float
    score_high: float
    win_rate: float
    low: float
    high: float
    games: int
    wins: int
    draws: int
    losses: int
    truncated: int

    to_dict = as_data

    @classmethod
    def counted(cls, wins: int, draws: int, games: int, players: int, **more: Any) -> Self:
        """From independent games. `more` are the fields of a subclass."""
        score, win_rate = (score_from_counts(wins, n, games, players) for n in (draws, 0))
        return cls(*score, *win_rate, games, wins, draws, games - wins - draws, draws, **more)

    @classmethod
    def like(cls, other: "Score", **more: Any) -> Self:
        return cls(*(getattr(other, field.name) for field in fields(Score)), **more)

    @property
    def score_estimate(self) -> Estimate:
        return Estimate(self.score, self.score_low, self.score_high)

    @property
    def estimate(self) -> Estimate:
        """Of the win rate."""
        return Estimate(self.win_rate, self.low, self.high)

    @property
    def counts_line(self) -> str:
        return count_results([self])


def count_results(scores: Iterable[Score]) -> str:
    wins, draws, losses = map(sum, zip(*((s.wins, s.draws, s.losses) for s in scores), strict=True))
    return f"{wins:,} won, {draws:,} drawn, {losses:,} lost"


@dataclass(frozen=True)
class MatchResult(Score):
    """How a policy did in one match. It has all the attributes of a `Score`, and these.

    Attributes:
        deals: The number of deals. Each was played once from every seat.
        luck_adjusted: Whether measured luck was subtracted from the score and the win rate.
        plain_score: The score before that, with `value`, `low` and `high`.
        plain: Likewise, the win rate before that.
        variance_ratio: How many independent games each of these games is worth.
        by_seat: The plain score in each seat.
        by_deal: The number of deals in which it won no game, one game, and so on.
        mean_length: The mean number of decisions in a game, by all the seats together.
        longest: The most decisions in one game.
        answers: The replies of its language model, if it has one.
        invalid_answers: How many of those were invalid.
        forfeits: The games that it gave up.
        others_invalid_answers: The invalid replies of its opponents.
        across_boards: With several boards, the score with an interval that holds for other boards
            like them. The usual interval holds for just these boards.
        by_board: With several boards, the score on each.
    """

    deals: int
    luck_adjusted: bool
    plain_score: Estimate
    plain: Estimate
    variance_ratio: float | None
    by_seat: list[float]
    by_deal: list[int]
    mean_length: float
    longest: int
    chunk_games: int
    answers: int
    invalid_answers: int
    forfeits: int
    others_invalid_answers: int
    # With several boards, the score's interval holds for just those, and this for others like them.
    across_boards: Estimate | None
    by_board: dict[str, Estimate]

    @classmethod
    def of(cls, tally: Tally, who: int = 0, **more: Any) -> Self:
        players, by_deal = tally.match.game.players, tally.deals_by_wins[who].tolist()
        games, draws = sum(by_deal) * players, int(tally.truncated[who])
        wins = sum(won * deals for won, deals in enumerate(by_deal))
        answers, invalid, forfeits = tally.answers[who].tolist()
        return cls(
            *tally.estimate(who),
            *tally.estimate(who, WINS),
            games=games,
            wins=wins,
            draws=draws,
            losses=games - wins - draws,
            truncated=draws,
            deals=sum(by_deal),
            luck_adjusted=tally.match.value is not None,
            plain_score=tally.estimate(who, plain=True),
            plain=tally.estimate(who, WINS, plain=True),
            variance_ratio=tally.variance_ratio(who),
            by_seat=(tally.scores_by_seat[who] / max(tally.games_by_seat[who], 1)).tolist(),
            by_deal=by_deal,
            mean_length=sum(n * count for n, count in tally.lengths.items()) / tally.games,
            longest=max(tally.lengths),
            chunk_games=tally.match.chunk_deals * players,
            answers=answers,
            invalid_answers=invalid,
            forfeits=forfeits,
            others_invalid_answers=int(tally.answers[:, 1].sum()) - invalid,
            across_boards=tally.across_boards(who),
            by_board=tally.by_board(who),
            **more,
        )

    @property
    def seats_line(self) -> str:
        return " ".join(f"{score:.1%}" for score in self.by_seat)

    @property
    def answers_line(self) -> str:
        """Empty unless a language model played."""
        others = self.others_invalid_answers
        parts = {
            f"{self.invalid_answers:,} invalid of {self.answers:,}": self.answers,
            f"{self.forfeits:,} forfeited": self.forfeits,
            f"{others:,} invalid from its opponents": others,
        }
        return ", ".join(part for part, count in parts.items() if count)

    @property
    def boards_line(self) -> str:
        """Empty unless several boards were dealt."""
        if self.across_boards is None:
            return ""
        worst, *_, best = sorted(self.by_board.values())  # with few deals each, mostly by luck
        return (
            f"{percent(self.across_boards)} on boards like these {len(self.by_board):,}; "
            f"{percent(worst)} on the worst and {percent(best)} on the best"
        )
