"""A tournament's results as rows of text, for the terminal, the report and the leaderboard."""

from typing import NamedTuple

from addams_agents.arena.match import MIXED
from addams_agents.arena.standings import Standings
from addams_agents.arena.wording import duration, percent, points


class Listing(NamedTuple):
    title: str
    note: str
    header: list[str]
    rows: list[list[str]]


def ratings(standings: Standings) -> Listing:
    ranked, rows = list(standings.ratings), []
    for method, below in zip(ranked, [*ranked[1:], None], strict=True):
        lead = "" if below is None else points(standings.differences[method][below])
        seeds = [name for name, p in standings.policies.items() if p["method"] == method]
        times = [each for name in seeds if (each := standings.seconds_per_decision[name])]
        label = method if len(seeds) == 1 else f"{method} ({len(seeds)} seeds)"
        time = duration(sum(times) / len(times)) if times else ""
        rows.append([label, points(standings.ratings[method]), lead, time])
    note = "Elo points with 95% intervals. A lead whose interval holds 0 isn't established."
    return Listing("Ratings", note, ["policy", "rating", "lead over the next", "a decision"], rows)


def win_matrix(standings: Standings) -> Listing:
    even, matrix = 1 / standings.settings["options"]["players"], standings.win_matrix
    rows = [[a, *("" if a == b else percent(matrix[a][b]) for b in matrix)] for a in matrix]
    note = f"One seat of the row against copies of the column. An even share is {even:.1%}."
    return Listing("Win rates", note, ["policy", *matrix], rows)


def mixed(standings: Standings) -> Listing:
    rows = [[name, percent(s.estimate), f"{s.games:,}"] for name, s in standings.mixed.items()]
    note = "Wins a seat, at tables drawn from all the policies."
    return Listing("Mixed tables", note, ["policy", "win rate", "games"], rows)


def differences(standings: Standings) -> Listing:
    gaps = standings.differences
    rows = [[a, *("" if a == b else points(gaps[a][b]) for b in gaps)] for a in gaps]
    note = "The row's rating less the column's. Each interval stands alone."
    return Listing("Differences", note, ["policy", *gaps], rows)


def matches(standings: Standings) -> Listing:
    rows = [
        [
            *(name, against or MIXED, percent(score.estimate), f"{score.plain.value:.1%}"),
            *(f"{score.games:,}", f"{score.truncated:,}", f"{score.mean_length:.1f}"),
            " ".join(f"{rate:.1%}" for rate in score.by_seat),
            " / ".join(map(str, score.by_deal)),
        ]
        for name, against, score in standings.scores()
    ]
    header = ["policy", "against", "win rate", "plain", "games", "truncated", "length"]
    note = (
        "Plain is the share of games really won, before measured luck is subtracted. Length is in "
        "decisions. By deal counts the deals in which the policy won 0, 1, ... of the rotations."
    )
    return Listing("Matches", note, [*header, "by seat", "by deal"], rows)


def policies(standings: Standings) -> Listing:
    rows = [
        [name, points(standings.policy_ratings[name]), p["source"], p["digest"] or "", p["mode"]]
        for name, p in standings.policies.items()
    ]
    note = "A digest is of the weights, or of a shipped policy's name. Your own code may have none."
    return Listing("Policies", note, ["policy", "rating", "source", "digest", "actions"], rows)
