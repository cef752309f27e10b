"""Writes a benchmark's results into docs/performance.md, with a chart."""

import importlib.metadata
import os
import platform
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from addams_env.files import atomic_write
from benchmarks.speed.timing import SIZES

PAGE = Path(__file__).parents[2] / "docs" / "performance.md"
_BLOCK = re.compile(r"(?<=<!-- measured -->\n).*(?=<!-- end measured -->)", re.DOTALL)
_OURS, _THEIRS = "#5b2a86", "#a9a4b0"

Results = dict[str, Any]


def publish(results: Results) -> str:
    text = "\n\n".join(_sections(results)) + "\n"
    page = _BLOCK.sub(lambda _: text, PAGE.read_text(encoding="utf-8"))
    with atomic_write(PAGE, replace=True) as scratch:
        scratch.write_text(page, encoding="utf-8")
    with atomic_write(PAGE.parent / "images" / "speed.png", replace=True) as scratch:
        _chart(results).savefig(scratch)
    return text


def _sections(results: Results) -> Iterator[str]:
    games = results["games"].values()
    yield "## Against the peers"
    yield _table(["measure", "result", "aim", "met"], _comparisons(results))
    yield "## The peers"
    peers = (
        [
            f"{p['library']} {p['version']}",
            p["game"],
            p["observation"],
            max(p["rates"], key=p["rates"].get),
            _short(_rate(p)),
        ]
        for p in results["peers"].values()
    )
    yield _table(["library", "game", "observation values", "best setting", "steps/s"], peers)
    yield f"Stock MaskablePPO trains on Connect Four at {_short(results['connect_four'])} steps/s."
    yield "## Every interface"
    yield "Steps a second, unless a row says otherwise. A number in brackets is games at once."
    names = [f"{name.removeprefix('card_game_')}, {players}" for name, players in results["games"]]
    rows = (
        [label, *("" if read(game) is None else show(read(game)) for game in games)]
        for label, read, show in _rows()
    )
    yield _table(["", *(name.replace("family_", "") for name in names)], rows)
    edition = _short(results["edition"])
    yield f"A batch of 4,096 on another edition, `midnight_crypt.toml`, makes {edition} steps/s."
    yield from _commands(results["commands"])
    versions = ", ".join(
        f"{n} {importlib.metadata.version(n)}" for n in ("numba", "numpy", "torch")
    )
    machine = f"{len(os.sched_getaffinity(0))} {platform.machine()} cores, {platform.system()}"
    yield f"Measured on {machine}, Python {platform.python_version()}, {versions}."


def _commands(rates: Results) -> Iterator[str]:
    yield "## Commands"
    yield (
        "Games a second, without start-up. The records are of `heuristic` against `random`, and "
        "`evaluate` plays `champion-v1` against `heuristic` with its default settings."
    )
    rows = (
        [f"`addams {command}`", *(_short(game[command]) for game in rates.values())]
        for command in next(iter(rates.values()))
    )
    yield _table(["", *(f"`{name}`" for name in rates)], rows)


def _rows() -> Iterator[tuple[str, Callable[[Results], Any], Callable[[Any], str]]]:
    def sized(label: str, key: str) -> Iterator[Any]:
        for size in SIZES:
            yield f"{label} ({size:,})", lambda game, size=size: game[key][size], _short

    yield "observation bytes", lambda game: game["observation"], str
    yield from sized("batch", "batch")
    yield from sized("batch, one thread", "one_thread")
    yield "batch, `champion-v1` choosing (4,096)", lambda game: game["champion"], _short
    yield "`Table`", lambda game: game["table"], _short
    yield "AEC", lambda game: game["aec"], _short
    yield "Parallel", lambda game: game["parallel"], _short
    yield "`gymnasium.make`", lambda game: game["gym"], _short
    yield from sized("`make_vec`", "vector")
    yield from sized("SB3 VecEnv", "sb3")
    yield from sized("clones/s", "clone")
    yield "evaluation, games/s", lambda game: game["evaluation"], _short
    yield "`search-v1`, ms a choice", lambda game: game["search"], lambda s: f"{1000 / s:.1f}"
    yield "`addams train`, learner's steps/s", lambda game: game["train"], _short
    yield "VecEnv's share of stock PPO", lambda game: game["share"], lambda s: f"{s[1]:.0%}"


def _comparisons(results: Results) -> Iterator[list[str]]:
    games = results["games"].values()
    hand, reunion = _game(results, "card_game_hand", 2), _game(results, "family_reunion", 4)
    pettingzoo = _peer(results, "PettingZoo", "tic-tac-toe")
    learnable = [game for game in games if game["train"]]

    def line(
        measure: str, values: Iterable[float], form: str, aim: float, at_least: bool = True
    ) -> list[str]:
        low, *_, high = sorted([*values] * 2)
        shown = " to ".join(dict.fromkeys(map(form.format, (low, high))))
        is_met = low >= aim if at_least else high <= aim
        return [
            measure,
            shown,
            ("≥ " if at_least else "≤ ") + form.format(aim),
            "yes" if is_met else "no",
        ]

    times = "{:.1f}x"
    for game, label, theirs in (
        (hand, "two-player `card_game_hand`", "tic-tac-toe"),
        (reunion, "four-player Reunion", "Connect Four"),
    ):
        ratio = max(game["batch"].values()) / _peer(results, "Pgx", theirs)
        yield line(f"batch, {label} ÷ Pgx {theirs}", [ratio], times, 2)
    scaling = (g["batch"][4096] / g["one_thread"][4096] for g in games)
    yield line("batch of 4,096, all cores ÷ one thread", scaling, "{:.2f}x", 1.7)
    shared = (g["batch"][n] / g["one_thread"][n] for g in games for n in SIZES if n >= 4096)
    yield line("batch of 4,096 or 65,536, default ÷ one thread", shared, "{:.2f}x", 1)
    for label, key, aim in (
        ("AEC", "aec", 12),
        ("Parallel", "parallel", 5),
        ("`gymnasium.make`", "gym", 5),
    ):
        yield line(
            f"{label} ÷ PettingZoo tic-tac-toe", (g[key] / pettingzoo for g in games), times, aim
        )
    vector = (g["vector"][4096] / g["batch"][4096] for g in games)
    yield line("`make_vec` ÷ batch, 4,096 games", vector, "{:.2f}x", 0.5)
    shares = (g["share"][1] for g in learnable)
    yield line("VecEnv and `heuristic`, share of stock PPO's time", shares, "{:.0%}", 0.1, False)
    training = (g["train"] / results["connect_four"] for g in learnable)
    yield line("`addams train` ÷ stock PPO on Connect Four", training, times, 2)
    starts = results["first_step"].values()
    yield line("first step, nothing compiled", (s["cold"] for s in starts), "{:.1f} s", 15, False)
    yield line("first step after that", (s["warm"] for s in starts), "{:.2f} s", 1, False)
    yield line("`addams --help`", [results["help"]], "{:.2f} s", 0.3, False)
    yield line("memory a game, at a million", results["bytes"].values(), "{:,.0f} B", 2048, False)
    large = [g["batch"][4096] / g["batch"][65536] for g in games]
    yield line("time a step, 65,536 games ÷ 4,096", large, "{:.2f}x", 1.25, False)
    million = (
        g["batch"][4096] / rate
        for g, rate in zip((hand, reunion), results["million"].values(), strict=True)
    )
    yield line(
        "time a step, a million games ÷ 4,096 (hand, Reunion)", million, "{:.2f}x", 1.25, False
    )


def _chart(results: Results) -> Figure:
    hand, reunion = _game(results, "card_game_hand", 2), _game(results, "family_reunion", 4)
    ours = {"cards with hands, 2 players": hand, "Family Reunion, 4 players": reunion}
    panels = {
        "Many games at once": (("Pgx", "EnvPool"), lambda game: max(game["batch"].values())),
        "One game, through PettingZoo's AEC": (("PettingZoo",), lambda game: game["aec"]),
        "One game, with no adapter": (("OpenSpiel",), lambda game: game["table"]),
    }
    figure = Figure(figsize=(8, 6.5), dpi=110, layout="constrained")
    for axes, (title, (libraries, read)) in zip(
        figure.subplots(len(panels), height_ratios=(3, 2, 2)), panels.items(), strict=True
    ):
        bars = [(read(game), label, _OURS) for label, game in ours.items()]
        peers = (peer for peer in results["peers"].values() if peer["library"] in libraries)
        bars += [(_rate(p), f"{p['library']} {p['game']}", _THEIRS) for p in peers]
        rates, labels, colours = zip(*sorted(bars), strict=True)
        axes.bar_label(axes.barh(labels, rates, color=colours), list(map(_short, rates)), padding=3)
        axes.set(title=title, xlabel="steps a second", xlim=(0, 1.15 * max(rates)))
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.spines[["top", "right"]].set_visible(False)
    return figure


def _game(results: Results, name: str, players: int) -> Results:
    return results["games"][name, players]


def _peer(results: Results, library: str, game: str) -> float:
    return _rate(results["peers"][f"{library} {game}"])


def _rate(peer: Results) -> float:
    return max(peer["rates"].values())


def _short(number: float) -> str:
    return EngFormatter(sep="")(float(f"{number:.3g}"))


def _table(header: list[str], rows: Iterable[list[Any]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)
