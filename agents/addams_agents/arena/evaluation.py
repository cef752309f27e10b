"""One policy against copies of another."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import addams_env
from addams_agents.arena.entrants import enter
from addams_agents.arena.listings import Listed, Listing
from addams_agents.arena.plan import Plan
from addams_agents.arena.results import MatchResult
from addams_agents.arena.runner import OnProgress, local_workers, run
from addams_agents.arena.tally import Decision, Estimate
from addams_agents.arena.wording import percent, policy_line, settings_line
from addams_agents.policies.loader import Source, default_name
from addams_env import AddamsError, Game

_DECISIONS = {
    "better": "better than its opponent",
    "worse": "worse than its opponent",
    "undecided": "undecided: these games show no difference, but more games might",
}


@dataclass(frozen=True, repr=False)
class Evaluation(Listed, MatchResult):
    """What `evaluate` returns. It has all the attributes of a `MatchResult`, and these.

    Printing it gives a short table, and `to_dict()` gives every figure.

    Attributes:
        decision: `"better"` or `"worse"` if the score's whole interval is above or below
            1 / players. Otherwise it is `"undecided"`.
        policy: The policy's name, source, weights file, digest and mode.
        against: The same for its opponent.
        settings: All else that is needed to repeat the match.
    """

    decision: Decision
    policy: dict[str, Any]
    against: dict[str, Any]
    settings: dict[str, Any]

    def lines(self) -> list[str]:
        """As `addams evaluate` prints it."""
        headline, _, _, facts = self._listing()
        facts.append(["settings", settings_line(self.settings)])
        return [headline, *(f"  {label:9}{fact}" for label, fact in facts)]

    def _listing(self) -> Listing:
        before, worth = f"{percent(self.plain_score)}, before subtracting luck", self.variance_ratio
        facts = {
            "decision": self.settings["until_decided"] and _DECISIONS[self.decision],
            "games": f"{self.games:,} in {self.deals:,} deals: {self.counts_line}",
            "plain": self.luck_adjusted and before,
            "worth": worth and f"{worth:.1f} independent games each",
            "boards": self.boards_line,
            "answers": self.answers_line,
            "by seat": self.seats_line,
            "length": f"{self.mean_length:.1f} decisions on average, {self.longest:,} at most",
            "policy": policy_line(self.policy),
            "against": policy_line(self.against),
        }
        headline = (
            f"{self.policy['name']} scores {percent(self.score_estimate)} against "
            f"{self.against['name']}; an even share is {1 / len(self.by_seat):.1%}"
        )
        rows = [[label, str(fact)] for label, fact in facts.items() if fact]
        return Listing(headline, "The interval is 95%.", [], rows)


def evaluate(
    game: str | Game,
    policy: Source,
    against: Source = "random",
    *,
    games: int | None = None,
    precision: float | None = None,
    until_decided: bool = False,
    seed: int = 0,
    adjust_luck: bool | None = None,
    deterministic: bool = False,
    chunk_games: int | None = None,
    threads: int | None = None,
    progress: OnProgress | None = None,
    **options: Any,
) -> Evaluation:
    """Measure the score of `policy` against copies of `against`, with a 95% interval.

    A win counts 1, and a draw 1 / players. Each deal is played once from every seat.

    Args:
        game: A game, or its name. Other keywords are its options, such as `players`.
        policy: A policy, its name, a weights file, a run's folder or an SB3 model.
        against: The policy of all the other seats.
        games: How many games to play, rounded up to whole deals. The default is 10,000.
        precision: Stop once the interval reaches no further than this to each side. `games` is
            then only a limit, and by default there is none.
        until_decided: Stop once the result's `decision` is "better" or "worse". `games` is then
            only a limit. The intervals are wider, so that they hold wherever play stops.
        seed: Decides the deals and the policies' random choices.
        adjust_luck: Subtract the luck of Family Reunion's spins from the score. By default it is
            subtracted, except in over 100,000 games between `random` and `heuristic`.
        deterministic: SB3 models, and networks that are given by name, play their likeliest action.
        chunk_games: How many games to play at once. Like `seed`, it changes the random choices.
            It has no effect with `until_decided`.
        threads: The default is every core. It never changes the result.
        progress: Called with the games played so far, and the games expected.
    """
    described = addams_env.game(game, **options)
    plan = Plan(described, seed, games, precision, adjust_luck, chunk_games, until_decided)
    ours, theirs = (enter(default_name(p), p, described, deterministic) for p in (policy, against))
    with local_workers(threads) as workers:
        (tally,) = run([plan.match([ours, theirs])], plan.precision, workers, progress=progress)
    played: dict[str, Any] = {"policy": ours.describe(), "against": theirs.describe()}
    settings = plan.describe() | {"until_decided": plan.until_decided}
    return Evaluation.of(tally, decision=tally.decision(), settings=settings, **played)


def generalisation_gap(seen: MatchResult, unseen: MatchResult) -> Estimate:
    """How much more a policy scores on the boards that it was trained on than on others.

    `seen` and `unseen` are results of `evaluate`, each on several boards. The 95% interval
    includes the differences among boards.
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
