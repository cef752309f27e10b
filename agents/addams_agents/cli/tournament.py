"""`addams tournament`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from addams_agents.cli.options import GameCommand, given, match_options
from addams_agents.cli.progress import progress_bar, resumable

if TYPE_CHECKING:
    from addams_agents.arena.standings import Standings

_UNLIMITED_WIDTH = 10_000


@click.command(cls=GameCommand)
@click.argument("game", required=False)
@click.argument("names", nargs=-1, metavar="[NAME]...")
@click.option("--out", required=True, type=click.Path(), help="A folder for the results.")
@click.option("--config", type=click.Path(), help="A TOML file. The other arguments override it.")
@click.option("--mixed/--no-mixed", default=None, help="Also play games with a mix of policies.")
@match_options
@click.option("--ray", metavar="ADDRESS", help="Play on the Ray cluster at HOST:PORT.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def tournament(
    names: tuple[str, ...],
    config: str | None,
    as_json: bool,
    options: dict[str, Any],
    **settings: Any,
) -> None:
    """Rate several policies against each other.

    Each policy plays against copies of every other one. Write LABEL=NAME to give a policy a label.
    Policies with the same label count as training seeds of one method. To go on after a stop, run
    the same command again.
    """
    from addams_agents import tournament
    from addams_agents.arena.config import read_config

    arguments = read_config(config) if config else {}
    arguments |= given(settings) | options
    if names:
        arguments["policies"] = _by_label(names)
    if not {"game", "policies"} <= arguments.keys():
        raise click.UsageError("give GAME and at least two NAMEs, or --config")
    with resumable(), progress_bar() as progress:
        standings = tournament(progress=progress, **arguments)
    if as_json:
        click.echo(json.dumps(standings.to_dict()))
    else:
        print_standings(standings, settings["out"])


def _by_label(names: tuple[str, ...]) -> dict[str, list[str]]:
    from addams_env.support.files import exists

    methods: dict[str, list[str]] = {}
    for typed in names:
        # Either side may hold an equals sign, as a folder called lr=0.1 does.
        splits = [(typed[:at], typed[at + 1 :]) for at, sign in enumerate(typed) if sign == "="]
        readings = [(typed, typed), *splits]
        label, name = next((r for r in readings if exists(r[1])), readings[-1])
        if name in methods.setdefault(label, []):
            raise click.UsageError(f"{typed} is there twice; tell them apart as LABEL={name}")
        methods[label].append(name)
    return methods


def print_standings(standings: "Standings", out: str | Path) -> None:
    import rich.box
    import rich.console
    import rich.table

    from addams_agents.arena import outputs, plan, tables, wording

    console = rich.console.Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = _UNLIMITED_WIDTH
    others = tables.win_matrix, tables.mixed, tables.answers, tables.boards, tables.policies
    for title, note, header, rows in standings.ratings_table(), *(t(standings) for t in others):
        if rows:
            columns = (rich.table.Column(cell, overflow="fold") for cell in header)
            shown = rich.table.Table(*columns, box=rich.box.SIMPLE_HEAD)
            for row in rows:
                shown.add_row(*row)
            console.print(f"{title}. {note}", shown)
    games = sum(standings.lengths.values())
    click.echo(f"{games:,} games, {standings.truncated:,} drawn")
    click.echo(wording.reused_line(standings.reused))
    click.echo(wording.settings_line(standings.settings))
    if standings.settings["format"] < plan.FORMAT:
        click.echo(f"These figures were counted again. The files in {out} keep the older ones.")
    else:
        click.echo(f"Report: {Path(out, outputs.REPORT)}")
