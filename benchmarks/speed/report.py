"""Writes a benchmark's results into the docs, the README and results.md, with a chart."""

import importlib.metadata
import os
import platform
from collections.abc import Iterable, Iterator
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from addams_env.support.files import atomic_write
from benchmarks.pages import DOCS, duration, rewrite, rewrite_rows, table
from benchmarks.speed import calls, commands
from benchmarks.speed.cases import Job
from benchmarks.speed.timing import SIZES

HAND, COMPACT, REUNION = "hand, 2 players", "hand, compact", "Reunion, 4 players"
TRAINING, TRAINING_PEER = "self-play training", "JAX PPO on Pgx's Connect Four"
_IN_README = {COMPACT: "compact hand (110)", REUNION: "Reunion (312)"}  # with observation sizes
_SINGLE = "OpenSpiel", "PettingZoo"  # libraries without batches
_WITH_NETWORK = {"with_network": "network in NumPy", "compiled": "network compiled"}
_OURS, _THEIRS = "#5b2a86", "#a9a4b0"

Results = dict[str, Any]


def publish(results: Results) -> str:
    parts = {
        "machine": _machine("torch"),
        "batches": _batches(results),
        "single": _single_games(results),
        "interfaces": _interfaces(results),
        "footprint": _footprint(results),
    }
    timings = {
        "commands": _jobs(results, commands.JOBS, "`addams`"),
        "calls": _jobs(results, calls.JOBS, "call"),
        "export": _export(results["export"]),
    }
    rewrite("performance.md", **parts)
    rewrite("../benchmarks/speed/results.md", machine=parts["machine"], **timings)
    rewrite_rows("../README.md", *_headlines(results))
    with atomic_write(DOCS / "images" / "speed.png", replace=True) as scratch:
        _chart(results).savefig(scratch)
    return "\n".join(parts.values())


def publish_jax(results: Results) -> str:
    """In each table, the first row is what the others are compared with."""

    def compared(title: str, columns: Results) -> str:
        def cells(label: str) -> Iterator[str]:
            for rates in columns.values():
                ratio = rates[label] / next(iter(rates.values()))
                yield f"{_short(rates[label])} ({ratio:.2f}x)"

        labels = next(iter(columns.values()))
        return table([title, *columns], *([label, *cells(label)] for label in labels))

    text = "\n".join([*(compared(*each) for each in results.items()), _machine("jax")])
    rewrite("jax.md", speed=text)
    rates = results[TRAINING]["steps/s"]
    ours = rates[f"`addams train` on {COMPACT}, the same network"], _IN_README[COMPACT]
    theirs = rates[TRAINING_PEER], f"{TRAINING_PEER} (84)"
    rewrite_rows("../README.md", _headline("self-play PPO on the same network", ours, theirs))
    return text


def _machine(framework: str) -> str:
    versions = (
        f"{name} {importlib.metadata.version(name)}" for name in ("numba", "numpy", framework)
    )
    machine = f"{len(os.sched_getaffinity(0))} {platform.machine()} cores, {platform.system()}"
    return f"Measured on {machine}, Python {platform.python_version()}, {', '.join(versions)}.\n"


def _batches(results: Results) -> str:
    def row(library: str, game: str, found: Results) -> list[Any]:
        setting = max(found["alone"], key=found["alone"].get)
        alone = ["", ""] if library.startswith(_SINGLE) else [_short(_best(found)), setting]
        chosen = (_short(_best(found, kind)) if kind in found else "" for kind in _WITH_NETWORK)
        return [library, game, found["observation"], *alone, *chosen]

    ours = (row("**addams-env**", name, found) for name, found in results["ours"].items())
    theirs = (
        row(f"{peer['library']} {peer['version']}", peer["game"], peer)
        for peer in sorted(results["peers"].values(), key=_best, reverse=True)
    )
    header = "library", "game", "observation size", "steps/s", "at", *_WITH_NETWORK.values()
    return table(header, *ours, *theirs)


def _single_games(results: Results) -> str:
    ours = ([name, *o["table"].values(), o["aec"]] for name, o in results["ours"].items())
    rows = [[name, *map(_short, rates)] for name, *rates in ours]
    for name, peer in results["peers"].items():
        if peer["library"] == "OpenSpiel":
            rows.append([name, *map(_short, peer["alone"].values()), ""])
        elif peer["library"] == "PettingZoo":
            rows.append([name, "", "", _short(_best(peer))])
    return table(["steps/s", "no adapter, new arrays", "no adapter, in place", "AEC"], *rows)


def _headlines(results: Results) -> list[list[str]]:
    """Each is against a peer with a like game, or an observation of like size."""

    def row(job: str, name: str, key: str, rival: str, its_key: str = "alone") -> list[str]:
        peer = results["peers"][rival]
        label = f"{peer['library']}'s {peer['game']} ({peer['observation']})"
        ours = _best(results["ours"][name], key), _IN_README[name]
        return _headline(job, ours, (_best(peer, its_key), label))

    pgx = "Pgx Connect Four"
    return [
        row("stepping a large batch", COMPACT, "alone", pgx),
        row("a batch with a small network choosing", COMPACT, "compiled", pgx, "compiled"),
        row("one game through PettingZoo's AEC", COMPACT, "aec", "PettingZoo Connect Four"),
        row("one game with no wrapper", REUNION, "table", "OpenSpiel backgammon"),
    ]


def _headline(job: str, ours: tuple[float, str], theirs: tuple[float, str]) -> list[str]:
    ratio = f"{ours[0] / theirs[0]:#.2g}".rstrip(".")
    return [job, *(f"{_short(rate)}, {game}" for rate, game in (ours, theirs)), f"{ratio}x"]


def _interfaces(results: Results) -> str:
    def row(label: str, key: str, part: Any = None, show: Any = _short) -> list[str]:
        found = (each[key] for each in results["tables"].values())
        return [label, *(show(f if part is None else f[part]) if f else "" for f in found)]

    def sized(label: str, key: str) -> Iterator[list[str]]:
        return (row(f"{label} ({size:,})", key, size) for size in SIZES)

    rows = table(
        ["game, players", *results["tables"]],
        *sized("batch", "batch"),
        row("batch, one thread (4,096)", "one_thread"),
        row("batch, `champion-v1` choosing (4,096)", "champion"),
        row("Parallel", "parallel"),
        row("`gymnasium.make`", "gym"),
        *sized("`make_vec`", "vector"),
        *sized("SB3 VecEnv", "sb3"),
        row("VecEnv's share of stock PPO's time", "share", 1, "{:.0%}".format),
        row("`addams train` against `random`, one thread", "train"),
    )
    stock = f"{_short(results['connect_four'])} steps a second"
    return f"{rows}\nStock MaskablePPO trains on PettingZoo's Connect Four at {stock}.\n"


def _jobs(results: Results, jobs: list[Job], title: str) -> str:
    def row(job: Job) -> list[str]:
        sizes = " / ".join(f"{size:,}" for size in job.sizes)
        times = (" / ".join(map(duration, case)) for case in results["jobs"][job.name])
        return [job.name, f"{sizes} {job.unit}", *times]

    return table([title, "sizes", "cards", "Reunion"], *map(row, jobs))


def _export(each: Results) -> str:
    labels = {
        "export": f"of four-player Reunion, by `addams export` ({each['bytes']:,.0f} bytes)",
        "empty": "of one step and one value, by the same writer",
        "empty_by_minari": "of one step and one value, by Minari's own writer",
    }
    rows = ([label, duration(each[key])] for key, label in labels.items())
    return table(["writing one episode", "takes"], *rows)


def _footprint(results: Results) -> str:
    def spread(values: Iterable[float], show: Any = duration) -> str:
        return " to ".join(dict.fromkeys(map(show, sorted(values))))

    cold, warm = ([each[key] for each in results["first_step"]] for key in ("cold", "warm"))
    return table(
        ["what", "takes"],
        ["from starting Python to a first step, with nothing compiled", spread(cold)],
        ["the same, after that", spread(warm)],
        ["`addams --help`", duration(results["help"])],
        ["`addams evaluate` of one deal, start-up included", duration(results["command"])],
        ["a game in a batch of a million", spread(results["bytes"], "{:,.0f} bytes".format)],
    )


def _chart(results: Results) -> Figure:
    def bars(libraries: tuple[str, ...], kind: str, ours: str) -> list[tuple[float, str, str]]:
        found = [(_best(each, ours), name, _OURS) for name, each in results["ours"].items()]
        peers = ((name, p) for name, p in results["peers"].items() if p["library"] in libraries)
        return sorted(found + [(_best(peer, kind), name, _THEIRS) for name, peer in peers])

    panels = {
        "Many games at once": bars(("Pgx", "EnvPool"), "alone", "alone"),
        "With a compiled network choosing": bars(("Pgx",), "compiled", "compiled"),
        "One game, observed in place": bars(("OpenSpiel",), "alone", "table"),
        "One game, through PettingZoo's AEC": bars(("PettingZoo",), "alone", "aec"),
    }
    figure = Figure(figsize=(11, 5.5), dpi=100, layout="constrained")
    grid = figure.subplots(2, 2, height_ratios=(3, 2))
    for axes, (title, panel) in zip(grid.flat, panels.items(), strict=True):
        rates, labels, colours = zip(*panel, strict=True)
        axes.bar_label(axes.barh(labels, rates, color=colours), list(map(_short, rates)), padding=3)
        axes.set(title=title, xlabel="steps a second", xlim=(0, 1.2 * max(rates)))
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.spines[["top", "right"]].set_visible(False)
    return figure


def _best(found: Results, kind: str = "alone") -> float:
    """The rate of the best setting, where there are several."""
    return max(found[kind].values()) if isinstance(found[kind], dict) else found[kind]


def _short(number: float) -> str:
    return EngFormatter(sep="")(float(f"{number:.3g}"))
