"""A tournament's results as tables, for the terminal and the report. Some may have no rows."""

from addams_agents.arena.listings import Listing
from addams_agents.arena.match import MIXED
from addams_agents.arena.results import count_results
from addams_agents.arena.standings import Standings
from addams_agents.arena.wording import percent, points


def win_matrix(standings: Standings) -> Listing:
    even, matrix = 1 / standings.settings["options"]["players"], standings.win_matrix
    rows = [[a, *("" if a == b else percent(matrix[a][b]) for b in matrix)] for a in matrix]
    note = f"The row's policy against copies of the column's. Equal policies score {even:.1%}."
    return Listing("Scores", note, ["policy", *matrix], rows)


def mixed(standings: Standings) -> Listing:
    rows = [[a, percent(r.score_estimate), r.counts_line] for a, r in standings.mixed.items()]
    note = "The score of one seat, at tables drawn from all the policies."
    return Listing("Mixed tables", note, ["policy", "score", "games"], rows)


def answers(standings: Standings) -> Listing:
    rows = [[a, b or MIXED, r.answers_line] for a, b, r in standings.results() if r.answers_line]
    note = "An answer is invalid unless it names one legal move. It then plays at random or loses."
    return Listing("Language models", note, ["policy", "against", "answers"], rows)


def boards(standings: Standings) -> Listing:
    rows = [[a, b or MIXED, r.boards_line] for a, b, r in standings.results() if r.boards_line]
    note = "These intervals hold for new boards too. All others hold only for the boards played."
    return Listing("Boards", note, ["policy", "against", "score"], rows)


def differences(standings: Standings) -> Listing:
    leads = standings.differences
    rows = [[a, *("" if a == b else points(leads[a][b]) for b in leads)] for a in leads]
    note = "The row's rating less the column's. The intervals are 95%, one at a time."
    return Listing("Differences", note, ["policy", *leads], rows)


def matches(standings: Standings) -> Listing:
    rows = [
        [
            *(a, b or MIXED, percent(r.score_estimate), f"{r.plain_score.value:.1%}"),
            *(r.counts_line, f"{r.mean_length:.1f}", r.seats_line, " / ".join(map(str, r.by_deal))),
        ]
        for a, b, r in standings.results()
    ]
    header = ["policy", "against", "score", "plain", "games", "length", "by seat", "by deal"]
    note = (
        "Plain is the score before measured luck is subtracted. Length is in decisions. "
        "By deal counts the deals in which the policy won 0, 1, ... of the games."
    )
    return Listing("Matches", note, header, rows)


def policies(standings: Standings) -> Listing:
    ratings = standings.policy_ratings
    rows = [
        [
            *(name, points(ratings[name]), count_results(standings.matches[name].values())),
            *(p.get("weights") or p["source"], p["digest"] or "", p["mode"]),
        ]
        for name, p in standings.policies.items()
    ]
    header = ["policy", "rating", "its matches", "loaded from", "digest", "actions"]
    note = "A digest is a short text that identifies a policy. Your own code may have none."
    return Listing("Policies", note, header, rows)
