"""One policy against copies of another."""

import dataclasses
import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import addams_env
from addams_agents.arena import listings
from addams_agents.arena.entrants import enter
from addams_agents.arena.plan import Plan
from addams_agents.arena.runner import OnProgress, local_workers, run
from addams_agents.arena.tally import WINS, Estimate, Tally
from addams_agents.arena.wording import policy_line
from addams_agents.policies.loader import Source, default_name
from addams_env import AddamsError, Game


@dataclass(frozen=True)
class Score:
    """How a policy did in one match. In a score, a win counts 1 and a draw 1 / players."""

    score: float  # of one seat; equal policies get 1 / players
    score_low: float  # the 95% interval
    score_high: float
    win_rate: float  # the same, but a draw counts 0
    low: float
    high: float
    games: int
    wins: int
    draws: int  # the truncated games
    losses: int
    truncated: int
    deals: int
    luck_adjusted: bool  # whether the score and the win rate have measured luck subtracted
    plain_score: Estimate  # as they were before that
    plain: Estimate
    variance_ratio: float | None  # how many independent games each of these is worth
    by_seat: list[float]  # plain scores
    by_deal: list[int]  # deals in which it won 0, 1, ... of the rotations
    mean_length: float  # in decisions, all seats' together
    longest: int
    chunk_games: int
    answers: int  # of its language model, if it has one
    invalid_answers: int
    forfeits: int
    others_invalid_answers: int  # of the other policies in the match
    # With several boards, the score's interval holds for just those, and this for others like them.
    across_boards: Estimate | None
    by_board: dict[str, Estimate]

    @staticmethod
    def of(tally: Tally, who: int = 0) -> "Score":
        players, by_deal = tally.match.game.players, tally.deals_by_wins[who].tolist()
        games, draws = sum(by_deal) * players, int(tally.truncated[who])
        wins = sum(won * deals for won, deals in enumerate(by_deal))
        answers, invalid, forfeits = tally.answers[who].tolist()
        return Score(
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
        )

    @property
    def score_estimate(self) -> Estimate:
        return Estimate(self.score, self.score_low, self.score_high)

    @property
    def estimate(self) -> Estimate:
        return Estimate(self.win_rate, self.low, self.high)

    def to_dict(self) -> dict[str, Any]:
        """Plain data, as JSON holds it."""
        return dataclasses.asdict(self) | {
            "plain_score": self.plain_score._asdict(),
            "plain": self.plain._asdict(),
            "across_boards": self.across_boards and self.across_boards._asdict(),
            "by_board": {board: rate._asdict() for board, rate in self.by_board.items()},
        }


@dataclass(frozen=True, repr=False)
class Evaluation(listings.Listed, Score):
    policy: dict[str, Any]  # its name, source, digest, and whether it sampled its actions
    against: dict[str, Any]
    settings: dict[str, Any]

    def _listing(self) -> listings.Listing:
        return listings.evaluation(self)


def evaluate(
    game: str | Game,
    policy: Source,
    against: Source = "random",
    *,
    games: int | None = None,
    precision: float | None = None,
    seed: int = 0,
    adjust_luck: bool | None = None,
    deterministic: bool = False,
    chunk_games: int | None = None,
    threads: int | None = None,
    progress: OnProgress | None = None,
    **options: Any,
) -> Evaluation:
    """How often `policy` wins at a table of copies of `against`, with a 95% interval.

    Each deal is played once from every seat. `games` (by default 10,000) is rounded up to whole
    deals. With `precision`, play stops once the interval reaches no further than that to each
    side, and `games` is only a limit. `adjust_luck` subtracts measured luck in Family Reunion.
    Networks loaded by name sample their actions unless `deterministic`. The result doesn't depend
    on `threads`.
    """
    described = addams_env.game(game, **options)
    plan = Plan.checked(described, seed, games, precision, adjust_luck, chunk_games)
    ours, theirs = (enter(default_name(p), p, described, deterministic) for p in (policy, against))
    with local_workers(threads) as workers:
        (tally,) = run([plan.match([ours, theirs])], plan.precision, workers, progress=progress)
    return Evaluation(
        **vars(Score.of(tally)),
        policy=ours.describe(),
        against=theirs.describe(),
        settings=plan.describe(),
    )


def generalisation_gap(seen: Score, unseen: Score) -> Estimate:
    """The win rate on boards that a policy was trained on, less that on others.

    The interval counts the variation among the boards of both.
    """
    first, second = seen.across_boards, unseen.across_boards
    if first is None or second is None:
        raise AddamsError("a gap needs two results that were each played on several boards")
    if len(seen.by_seat) != len(unseen.by_seat):
        raise AddamsError("a gap needs two results with the same number of players")
    if isinstance(seen, Evaluation) and isinstance(unseen, Evaluation):
        _require_alike("policy", seen.policy, unseen.policy)
        _require_alike("opponent", seen.against, unseen.against)
    require_unseen(seen.by_board, unseen.by_board)
    gap = first.value - second.value
    below = math.hypot(first.value - first.low, second.high - second.value)
    above = math.hypot(first.high - first.value, second.value - second.low)
    return Estimate(gap, gap - below, gap + above)


def require_unseen(seen: Iterable[str], unseen: Iterable[str]) -> None:
    """Each board is its name, and then its digest."""
    digests = {board.split()[-1] for board in seen}
    if shared := [board for board in unseen if board.split()[-1] in digests]:
        raise AddamsError(f"{shared[0]} is among both the seen and the unseen boards")


def _require_alike(role: str, first: dict[str, Any], second: dict[str, Any]) -> None:
    """As far as can be told: a user's own policy may have no digest."""
    differs = any(first[key] != second[key] for key in ("digest", "mode"))
    if differs and first["digest"] and second["digest"]:
        both = " and ".join(f"({policy_line(each)})" for each in (first, second))
        raise AddamsError(f"a gap needs two results with the same {role}, not {both}")
