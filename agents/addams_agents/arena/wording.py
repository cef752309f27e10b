"""Results in words, shared by the terminal, the report and the leaderboard."""

from typing import Any

import addams_env
from addams_agents.arena.tally import Estimate

_RUN_SETTINGS = (
    "seed",
    "games",
    "precision",
    "until_decided",
    "mixed",
    "adjust_luck",
    "chunk_games",
)
_MOST_MATCHES_NAMED = 10
_FINE_WIDTH = 0.004  # an interval narrower than this gets a second decimal


def percent(share: Estimate) -> str:
    digits = 2 if share.high - share.low < _FINE_WIDTH else 1
    return "{1:.{0}%} ({2:.{0}%} to {3:.{0}%})".format(digits, *share)


def points(rating: Estimate) -> str:
    return "{:+z.1f} ({:+z.1f} to {:+z.1f})".format(*rating)


def circles_line(circles: list[list[str]]) -> str:
    found = "; ".join(" beats ".join([*circle, circle[0]]) for circle in circles)
    return f"Ratings can't show a circle: {found}." if found else "No circle of wins was found."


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
    weights = f", weights {policy['weights']}" if policy.get("weights") else ""
    return f"{policy['source']}{weights}, digest {policy['digest']}, {policy['mode']} actions"


def reused_line(reused: dict[str, int]) -> str:
    if not reused:
        return "No saved play was reused."
    named = [f"{match} ({games:,})" for match, games in reused.items()][:_MOST_MATCHES_NAMED]
    more = f"; and {len(reused) - len(named):,} more matches" * (len(reused) > len(named))
    return f"Reused {sum(reused.values()):,} saved games: {'; '.join(named)}{more}."
