"""`addams benchmark`."""

import contextlib
import json
import sys
from pathlib import Path
from typing import Any

import click

from addams_agents.cli.progress import progress_bar, resumable


@click.command()
@click.option("--policy", metavar="NAME", help="Measure a fixed policy.")
@click.option("--config", type=click.Path(dir_okay=False), help="Or train with a TOML recipe.")
@click.option(
    "--trainer",
    metavar="MODULE:ATTRIBUTE",
    help="Or train with a function of your own, train(game, steps, seed).",
)
@click.option("--task", "tasks", multiple=True, help="Only this task. May be repeated.")
@click.option("--seeds", type=int, help="Runs of each task. Default: 5, or 1 for a fixed policy.")
@click.option(
    "--out",
    required=True,
    type=click.Path(),
    help="The folder for the results. The same command goes on from there after a stop.",
)
@click.option("--threads", type=int, help="Cores to use, with a run on each. Default: all.")
@click.option("--ray", metavar="ADDRESS", help="Run on the Ray cluster at HOST:PORT.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def benchmark(out: str, as_json: bool, **settings: Any) -> None:
    """Run the standard tasks, and write a report.

    The exit status is 1 if any run failed. The report then has all the other results.
    """
    if sum(settings[entry] is not None for entry in ("policy", "config", "trainer")) != 1:
        raise click.UsageError("give exactly one of --policy, --config and --trainer")

    from addams_agents import run_benchmark

    # A trainer's module may print when it is imported.
    with resumable(), contextlib.redirect_stdout(sys.stderr), progress_bar("runs") as show:
        results = run_benchmark(out, progress=show, **settings)
    lines = str(results), *results.notes(), f"The report is {Path(out, 'report.html')}"
    click.echo(json.dumps(results.to_dict()) if as_json else "\n".join(lines))
    if results.errors:
        raise click.ClickException(f"{results.errors[0]}. Run this again to retry what failed.")
