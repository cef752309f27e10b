"""`make references`: measures the benchmark's references, and rewrites docs/benchmark.md from them.

It takes hours, and goes seed by seed. Each finished seed is shipped at once, and a rerun goes on
from the runs in runs/references. To measure an entry afresh, remove its folder there.
"""

import os
import sys
from pathlib import Path

import click
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from pages import rewrite, table

from addams_agents import run_benchmark
from addams_agents.benchmark.records import REFERENCES, references
from addams_agents.benchmark.report import markdown, plot_curves, with_colours
from addams_agents.benchmark.results import Results
from addams_agents.games.suite import SUITE
from addams_env.support.files import atomic_write, write_file

ROOT = Path(__file__).parents[1]
SOLVED = 0.99  # the normalised result that closes a task
FULL_SIZE = ["hand", "pickup", "reunion_2p", "reunion_4p"]
# Each reference's seeds, and how it enters.
ENTRIES = {
    "random-v1": (1, {"policy": "random-v1"}),
    "heuristic-v1": (1, {"policy": "heuristic-v1"}),
    "champion-v1": (1, {"policy": "champion-v1", "tasks": FULL_SIZE}),
    "champion": (1, {"policy": "champion"}),
    "default": (5, {"config": "configs/benchmark/default.toml"}),
    "plain-ppo": (3, {"config": "configs/benchmark/plain-ppo.toml"}),
    "maskable-ppo": (3, {"trainer": "examples.benchmark_sb3:train"}),
}


def measure(name, seeds, **settings):
    results = run_benchmark(
        Path("runs", "references", name), seeds=seeds, **ENTRIES[name][1], **settings
    )
    if results.errors:
        raise click.ClickException("\n".join(results.errors))
    shipped = next((each for each in references() if each.name == name), None)
    record = results.record.model_copy(update={"name": name})
    if not (shipped and shipped.seeds > seeds and begins_with(shipped, record)):
        write_file(REFERENCES / f"{name}.json", record.model_dump_json() + "\n", replace=True)
    minutes = {
        task: round(runs[seeds - 1].cpu_seconds / 60, 1) for task, runs in record.runs.items()
    }
    click.echo(f"{name} has {seeds} seeds. The last one's CPU minutes: {minutes}")


def begins_with(shipped, record):
    """So that going over the first seeds again doesn't drop the later ones."""
    return all(shipped.values(task)[: record.seeds] == record.values(task) for task in record.runs)


def task_table():
    rows = [
        [f"`{t.name}`", t.question, f"{t.steps // 10**6}M", t.measure, t.zero, t.one]
        for t in SUITE.values()
    ]
    return table(["task", "its question", "steps", "measure", "0 is", "1 is"], *rows)


def result_table(records):
    listing = Results(records[0], records[1:]).table()
    return markdown(listing._replace(rows=listing.rows[:-1])) + "\n"  # no entry is being compared


def open_table(records):
    rows, trained = [], [each for each in records if each.is_trained]
    for name, task in SUITE.items():
        reached = {each.name: float(each.normalised([name]).mean()) for each in trained}
        best = max(reached, key=reached.get)
        status = "solved" if reached[best] >= SOLVED else "**open**"
        rows.append([f"`{task.name}`", best, f"{reached[best]:.3f}", status])
    header = ["task", "best trained reference", "its normalised result", "status"]
    return table(header, *rows)


def draw_curves(records):
    coloured = with_colours(sorted(records, key=lambda each: each.name != "default"))
    figure = Figure(figsize=(11, 9), layout="constrained")
    for axes, task in zip(figure.subplots(3, 3).flat, SUITE.values(), strict=True):
        plot_curves(axes, task, coloured)
        axes.set_title(task.name)
    lines = [
        Line2D([], [], color=colour, ls="-" if each.is_trained else "--", label=each.name)
        for each, colour in coloured
    ]
    figure.legend(handles=lines, loc="outside upper center", ncols=len(lines), frameon=False)
    with atomic_write(ROOT / "docs/images/benchmark.png", replace=True) as draft:
        figure.savefig(draft, dpi=90)


def rewrite_page():
    records = sorted(references(), key=lambda each: list(ENTRIES).index(each.name))
    parts = {"tasks": task_table(), "results": result_table(records), "open": open_table(records)}
    rewrite("benchmark.md", **parts)
    draw_curves(records)


@click.command(help=__doc__)
@click.argument("names", type=click.Choice(ENTRIES), nargs=-1)
@click.option("--seeds", "most", default=5, help="Stop after this many seeds. 0 runs nothing.")
@click.option("--threads", type=int, help="Cores to use. Default: all.")
@click.option("--ray", metavar="ADDRESS", help="Run on the Ray cluster at HOST:PORT.")
def main(names, most, **settings):
    os.chdir(ROOT)  # so that the recorded commands work in any checkout
    sys.path.append(str(ROOT))
    for seeds in range(1, most + 1):
        for name in names or ENTRIES:
            if seeds <= ENTRIES[name][0]:
                measure(name, seeds, **settings)
                rewrite_page()
    rewrite_page()


if __name__ == "__main__":
    main()
