"""Results in words, shared by the terminal, the report and the leaderboard."""

from typing import TYPE_CHECKING, Any

import addams_env
from addams_agents.arena.tally import Estimate

if TYPE_CHECKING:
    from addams_agents.arena.evaluation import Evaluation, Score

_RUN_SETTINGS = ("seed", "games", "precision", "mixed", "adjust_luck", "chunk_games")
_MOST_MATCHES_NAMED = 10
_FINE_WIDTH = 0.004  # an interval narrower than this gets a second decimal


def percent(rate: Estimate) -> str:
    digits = 2 if rate.high - rate.low < _FINE_WIDTH else 1
    return "{1:.{0}%} ({2:.{0}%} to {3:.{0}%})".format(digits, *rate)


def points(rating: Estimate) -> str:
    return "{:+z.1f} ({:+z.1f} to {:+z.1f})".format(*rating)


def duration(seconds: float) -> str:
    for unit, size in (("s", 1), ("ms", 1e-3)):
        if seconds >= size:
            return f"{seconds / size:.1f} {unit}"
    return f"{seconds * 1e6:.2f} µs"


def settings_line(settings: dict[str, Any]) -> str:
    game = addams_env.game(settings["game"], **settings["options"])
    versions = ", ".join(f"{name} {version}" for name, version in settings["versions"].items())
    chosen = [f"{key}={settings[key]}" for key in _RUN_SETTINGS if settings.get(key) is not None]
    return f"{game!r}; {', '.join(chosen)}; {versions}"


def policy_line(policy: dict[str, Any]) -> str:
    return "{source}, digest {digest}, {mode} actions".format(**policy)


def reused_line(reused: dict[str, int]) -> str:
    if not reused:
        return "No saved play was reused."
    named = [f"{match} ({games:,})" for match, games in reused.items()][:_MOST_MATCHES_NAMED]
    more = f"; and {len(reused) - len(named):,} more matches" * (len(reused) > len(named))
    return f"Reused {sum(reused.values()):,} saved games: {'; '.join(named)}{more}."


def answers_line(score: "Score") -> str:
    """Empty unless a language model played."""
    own = f"{score.invalid_answers:,} invalid of {score.answers:,}"
    parts = [own] * bool(score.answers) + [f"{score.forfeits:,} forfeited"] * bool(score.forfeits)
    if score.others_invalid_answers:
        parts.append(f"{score.others_invalid_answers:,} invalid from its opponents")
    return ", ".join(parts)


def boards_line(score: "Score") -> str:
    """Empty unless several boards were dealt."""
    if score.across_boards is None:
        return ""
    worst, *_, best = sorted(score.by_board.values())  # with few deals each, mostly by luck
    return (
        f"{percent(score.across_boards)} on boards like these {len(score.by_board):,}; "
        f"{percent(worst)} on the worst and {percent(best)} on the best"
    )


def gap_lines(unseen: "Score", gap: Estimate) -> list[str]:
    in_points = points(Estimate(*(100 * part for part in gap)))
    return [
        f"On the unseen boards it wins {percent(unseen.estimate)}",
        f"  boards   {boards_line(unseen)}",
        f"  gap      {in_points} points, seen less unseen, for boards like these",
    ]


def evaluation_lines(result: "Evaluation") -> list[str]:
    ours, theirs, players = result.policy["name"], result.against["name"], len(result.by_seat)
    rate = percent(result.estimate)
    facts = {"games": f"{result.games:,} in {result.deals:,} deals; {result.truncated:,} truncated"}
    if result.luck_adjusted:
        facts["plain"] = f"{percent(result.plain)}, before subtracting luck"
    if result.variance_ratio:
        facts["worth"] = f"{result.variance_ratio:.1f} independent games each"
    if boards := boards_line(result):
        facts["boards"] = boards
    if answers := answers_line(result):
        facts["answers"] = answers
    facts |= {
        "by seat": "  ".join(f"{rate:.1%}" for rate in result.by_seat),
        "length": f"{result.mean_length:.1f} decisions on average, {result.longest:,} at most",
        "policy": policy_line(result.policy),
        "against": policy_line(result.against),
        "settings": settings_line(result.settings),
    }
    return [
        f"{ours} wins {rate} against {theirs}; an even share is {1 / players:.1%}",
        *(f"  {label:9}{fact}" for label, fact in facts.items()),
    ]
