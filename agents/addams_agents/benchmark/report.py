"""The files that a benchmark leaves: a page, JSON, and a table in Markdown and in LaTeX."""

import functools
import itertools
import json
import re
from pathlib import Path

import jinja2
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, FormatStrFormatter, LogLocator, NullFormatter

from addams_agents.arena.listings import Listing
from addams_agents.arena.report import draw
from addams_agents.benchmark.records import Record
from addams_agents.benchmark.results import Results
from addams_agents.games.suite import SUITE, Task
from addams_env.support.files import write_file

REPORT = "report.html"
# The entry's, and then the references'. They stay apart for colour-blind readers.
_COLOURS = "#4b2e83", "#999999", "#56b4e9", "#cc79a7", "#000000", "#d55e00", "#009e73", "#e69f00"
_PLOT_HEIGHT = 3.6  # inches
_LEAST_NASH_CONV = 0.001  # on a logarithmic axis
_LATEX = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": "$<$", ">": "$>$", "|": "$|$", "±": r"$\pm$", "\n": " "},
}


def write(out: Path, results: Results) -> None:
    table, notes = results.table(), results.notes()
    files = {
        REPORT: _page(results),
        "table.md": "\n\n".join([markdown(table), *map(_as_text, [table.note, *notes])]),
        "table.tex": _latex(table, notes),
        "results.json": json.dumps(results.to_dict(), indent=1),
    }
    for name, text in files.items():
        write_file(out / name, text + "\n", replace=True)


def markdown(table: Listing) -> str:
    header, *rows = ([_as_text(cell) for cell in row] for row in (table.header, *table.rows))
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def _as_text(text: str) -> str:
    """Markdown's own signs lose their meaning. An underscore within a word has none."""
    return re.sub(r"[\\`*\[\]<>|&$~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))


def _latex(table: Listing, notes: list[str]) -> str:
    signs = str.maketrans(_LATEX)
    header, *rows = (
        " & ".join(cell.translate(signs) for cell in row) + r" \\"
        for row in (table.header, *table.rows)
    )
    caption = " ".join([f"{table.title}.", table.note, *notes]).translate(signs)
    return "\n".join(
        [
            r"\begin{table}\centering\small",
            rf"\caption{{{caption}}}\medskip",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{% needs graphicx",
            rf"\begin{{tabular}}{{l{'r' * (len(table.header) - 1)}}}",
            *(r"\hline", header, r"\hline", *rows, r"\hline"),
            r"\end{tabular}}",
            r"\end{table}",
        ]
    )


def _page(results: Results) -> str:
    records = [results.record, *results.references]
    coloured = with_colours(records)
    plots = {
        task: draw(functools.partial(plot_curves, coloured=coloured), SUITE[task], _PLOT_HEIGHT)
        for task in results.tasks
    }
    rows = [[each.name, each.about, each.command] for each in records]
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("addams_agents", ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    return pages.get_template("benchmark/report.html.jinja").render(
        record=results.record,
        notes=results.notes(),
        table=results.table(),
        coloured=coloured,
        plots=plots,
        suite=SUITE,
        entries=Listing("Entries", "Each command repeats that entry's runs.", [], rows),
    )


def with_colours(records: list[Record]) -> list[tuple[Record, str]]:
    return list(zip(records, itertools.cycle(_COLOURS)))


def plot_curves(axes: Axes, task: Task, coloured: list[tuple[Record, str]]) -> None:
    """A line is the mean of the seeds, and its band is their range."""
    floor = 0 if task.panel else _LEAST_NASH_CONV
    for record, colour in reversed(coloured):
        if not (curves := [np.array(run.curve) for run in record.runs.get(task.name, {}).values()]):
            continue
        steps = max(curves, key=len)[:, 0]  # seeds may be measured at slightly different steps
        values = np.maximum([np.interp(steps, *curve.T) for curve in curves], floor)
        width = 2.5 if record is coloured[0][0] else 1.3
        if record.is_trained:
            axes.plot(steps, values.mean(0), "o-", color=colour, lw=width, ms=2 * width)
            axes.fill_between(steps, values.min(0), values.max(0), color=colour, alpha=0.15, lw=0)
        else:
            axes.axhline(values.mean(), color=colour, lw=width, ls="--")
    axes.update_datalim([(task.steps, task.zero)])
    if not task.panel:
        axes.set_yscale("log")
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.yaxis.set(major_formatter=FormatStrFormatter("%g"), minor_formatter=NullFormatter())
    axes.autoscale_view()
    label = "score against the panel" if task.panel else "NashConv (lower is better)"
    axes.set(xlabel="steps", ylabel=label, xlim=(0, None))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
