"""`addams stats`."""

import json
from pathlib import Path
from typing import Any

import click

from addams_agents.cli.options import GameCommand
from addams_agents.cli.progress import progress_bar


@click.command(cls=GameCommand)
@click.argument("game")
@click.option("--policy", default="random", show_default=True, help="The agent in every seat.")
@click.option("--games", default=10_000, show_default=True, help="How many games to play.")
@click.option("--seed", default=0, show_default=True, help="Decides the deals and random choices.")
@click.option("--plot", type=click.Path(path_type=Path), help="Plot the figures in this new PNG.")
@click.option("--json", "as_json", is_flag=True, help="Print every figure as JSON.")
def stats(plot: Path | None, as_json: bool, options: dict[str, Any], **settings: Any) -> None:
    """Measure how long games last, and which seats win most."""
    from addams_agents import survey
    from addams_env.support.extras import import_extra
    from addams_env.support.files import require_new

    if plot is not None:
        require_new(plot)
        plots = import_extra("addams_agents.stats.plots", "render")
    with progress_bar() as progress:
        found = survey(progress=progress, **settings, **options)
    click.echo(json.dumps(found.to_dict()) if as_json else "\n".join(found.lines()))
    if plot is not None:
        plots.save_plot(plot, found)
        click.echo(f"Wrote {plot}", err=True)
