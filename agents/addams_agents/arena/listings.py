"""Results as rows of text, for the terminal, a notebook, the report and the leaderboard."""

from __future__ import annotations

import html
from typing import TYPE_CHECKING, NamedTuple

from addams_agents.arena.match import MIXED
from addams_agents.arena.wording import answers_line, boards_line, duration, percent, points

if TYPE_CHECKING:
    from addams_agents.arena.evaluation import Evaluation
    from addams_agents.arena.standings import Standings


class Listing(NamedTuple):
    title: str
    note: str
    header: list[str]
    rows: list[list[str]]

    def shortened(self, rows: int) -> Listing:
        note = f" These are the first {rows} of {len(self.rows):,}." * (len(self.rows) > rows)
        return self._replace(note=self.note + note, rows=self.rows[:rows])

    def as_text(self) -> str:
        table = [self.header, *self.rows]
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        lines = ("  ".join(map(str.ljust, cells, widths)).rstrip() for cells in table)
        return "\n".join([f"{self.title}. {self.note}", *lines])

    def as_html(self) -> str:
        """Notebooks read text between dollar signs as maths, unless it has these classes."""

        def row(tag: str, cells: list[str]) -> str:
            return f"<tr>{''.join(f'<{tag}>{html.escape(cell)}</{tag}>' for cell in cells)}</tr>"

        body = "".join(row("td", cells) for cells in self.rows)
        return (
            '<div class="tex2jax_ignore mathjax_ignore">'
            f"<p><b>{html.escape(self.title)}.</b> {html.escape(self.note)}</p>"
            f"<table><thead>{row('th', self.header)}</thead><tbody>{body}</tbody></table></div>"
        )


class Listed:
    """A result that shows itself as a short table. As a dataclass, it needs `repr=False`."""

    def _listing(self) -> Listing:
        raise NotImplementedError

    def __repr__(self) -> str:
        return self._listing().as_text()

    def _repr_html_(self) -> str:
        return self._listing().as_html()


def evaluation(result: Evaluation) -> Listing:
    row = [
        *(result.policy["name"], result.against["name"], percent(result.estimate)),
        *(f"{result.games:,}", f"{result.truncated:,}"),
        " ".join(f"{rate:.1%}" for rate in result.by_seat),
    ]
    note = f"{result.settings['game']}, where an even share is {1 / len(result.by_seat):.1%}."
    header = ["policy", "against", "win rate (95% interval)", "games", "truncated", "by seat"]
    if across := boards_line(result):
        note += f" It wins {across}."
    if answered := answers_line(result):
        note += f" Answers: {answered}."
    return Listing("Evaluation", note, header, [row])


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


def answers(standings: Standings) -> Listing:
    scores = standings.scores()
    rows = [[a, b or MIXED, line] for a, b, score in scores if (line := answers_line(score))]
    note = "An invalid answer names no one legal move. It plays at random, or forfeits the game."
    return Listing("Language models", note, ["policy", "against", "answers"], rows)


def boards(standings: Standings) -> Listing:
    scores = standings.scores()
    rows = [[a, b or MIXED, line] for a, b, score in scores if (line := boards_line(score))]
    note = "These intervals count the variation among boards. All others hold for just these."
    return Listing("Boards", note, ["policy", "against", "win rate"], rows)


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
