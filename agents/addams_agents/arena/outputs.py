"""The files that a finished tournament leaves in its folder."""

import csv
import functools
import itertools
import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from addams_agents.arena import report, wording
from addams_agents.arena.folder import RESULTS, Folder
from addams_agents.arena.standings import Standings
from addams_agents.arena.tally import Tally
from addams_env import AddamsError
from addams_env.support.files import atomic_write, write_file

REPORT = "report.html"
_FIGURES = ("value", "low", "high", "games", "truncated", "wins", "draws", "losses")
_FORMULA_STARTS = ("=", "+", "-", "@")


def write(folder: Folder, standings: Standings, tallies: Sequence[Tally]) -> None:
    """The JSON comes last: it marks the tournament as finished."""
    _write_csv(folder.path / "results.csv", _result_rows(standings))
    _write_csv(folder.path / "deals.csv", _deal_rows(folder, tallies))
    write_file(folder.path / REPORT, report.render(standings) + "\n", replace=True)
    results = json.dumps(standings.to_dict(), indent=1)
    write_file(folder.path / RESULTS, results + "\n", replace=True)


def _write_csv(path: Path, rows: Iterable[Sequence[Any]]) -> None:
    with (
        atomic_write(path, replace=True) as scratch,
        scratch.open("w", encoding="utf-8", newline="") as file,
    ):
        csv.writer(file, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_as_text, r) for r in rows)


def _as_text(cell: Any) -> Any:
    """An apostrophe stops a spreadsheet from running a name as a formula."""
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(_FORMULA_STARTS)
    return f"'{cell}" if is_formula else cell


def _result_rows(standings: Standings) -> Iterator[Sequence[Any]]:
    """One figure a row. Each row says what it takes to repeat it."""
    policies, run = standings.policies, wording.settings_line(standings.settings)

    @functools.cache
    def identify(name: str | None) -> str:
        members = (p for p in policies.values() if name in (p["name"], p["method"]))
        return "; ".join(map(wording.policy_line, members))

    def row(measure: str, name: str, against: str | None, *figures: Any) -> list[Any]:
        padded = [*figures, *[None] * (len(_FIGURES) - len(figures))]
        return [measure, name, against, *padded, identify(name), identify(against), run]

    identities = "policy_identity", "against_identity"
    yield "measure", "policy", "against", *_FIGURES, *identities, "settings"
    for method, rating in standings.ratings.items():
        yield row("rating", method, None, *rating)
        yield row("equilibrium_share", method, None, standings.equilibrium[method])
        for other, difference in standings.differences[method].items():
            yield row("rating_difference", method, other, *difference)
            yield row("method_score", method, other, *standings.win_matrix[method][other])
    for number, circle in enumerate(standings.circles, 1):
        for winner, loser in itertools.pairwise([*circle, circle[0]]):
            yield row(f"circle_{number}", winner, loser, *standings.win_matrix[winner][loser])
    for name, against, result in standings.results():
        kind = "mixed_" if against is None else ""
        counts = result.games, result.truncated, result.wins, result.draws, result.losses
        estimates = {
            "score": result.score_estimate,
            "plain_score": result.plain_score,
            "score_across_boards": result.across_boards,
            "win_rate": result.estimate,
            "plain_win_rate": result.plain,
        }
        for measure, estimate in estimates.items():
            if estimate:
                yield row(kind + measure, name, against, *estimate, *counts)
        yield row(f"{kind}mean_length", name, against, result.mean_length)
        for count in ("answers", "invalid_answers", "forfeits") if result.answers else ():
            yield row(kind + count, name, against, getattr(result, count))
        for seat, score in enumerate(result.by_seat):
            yield row(f"{kind}score_in_seat_{seat}", name, against, score)
    for name, seconds in standings.seconds_per_decision.items():
        yield row("policy_rating", name, None, *standings.policy_ratings[name])
        yield row("seconds_per_decision", name, None, seconds)


def _deal_rows(folder: Folder, tallies: Sequence[Tally]) -> Iterator[Sequence[Any]]:
    yield "policy", "against", "deal", "deal_seed", "seats", "wins", "truncated", "luck"
    for tally in tallies:
        match = tally.match
        names = [entrant.name for entrant in match.entrants]
        listed, against = (names, None) if match.is_mixed else (names[:1], names[1])
        for index in range(tally.chunks):
            chunk = folder.load(match, index)
            if chunk is None:
                raise AddamsError(f"some saved games in {folder.path} have gone; run this again")
            for who, name in enumerate(listed):
                part = chunk.part(who)
                deals = part.deals + match.deals_before(index), chunk.seeds[part.deals]
                results = part.seats, part.wins, part.truncated, part.luck.round(4)
                for cells in zip(*(column.tolist() for column in (*deals, *results)), strict=True):
                    yield name, against, *cells
