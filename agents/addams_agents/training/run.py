"""A run folder, which describes itself and can be resumed from."""

import csv
import io
from pathlib import Path
from typing import Self

from pydantic import NonNegativeFloat, NonNegativeInt

from addams_agents.policies.loader import is_shipped, load_policy, weights_path
from addams_agents.policies.weights import Tensors, load_tensors, save_tensors
from addams_agents.training.description import Stretch, read_description, write_description
from addams_agents.training.schema import Config
from addams_agents.training.start import read_start
from addams_env import AddamsError
from addams_env.support.files import PathLike, Schema, require_writable, validate, write_file

OPPONENTS = "opponents"
START = f"{OPPONENTS}/init.safetensors"


class Checkup(Schema):
    """One evaluation during training. Those of formats 1 and 2 have only the win rates."""

    steps: NonNegativeInt
    seconds: NonNegativeFloat
    win_rate: float
    low: float
    high: float
    rival_win_rate: float | None = None
    score: float | None = None
    score_low: float | None = None
    score_high: float | None = None
    wins: NonNegativeInt | None = None
    draws: NonNegativeInt | None = None
    losses: NonNegativeInt | None = None
    rival_score: float | None = None
    nash_conv: float | None = None  # exact, in a small game

    @property
    def total(self) -> float:
        """Over both opponents. `best` is chosen by it."""
        if self.score is None:
            return self.win_rate + (self.rival_win_rate or 0)
        return self.score + (self.rival_score or 0)


class Counters(Schema):
    """The counters of a checkpoint."""

    steps: NonNegativeInt = 0
    seconds: NonNegativeFloat = 0
    last_snapshot: NonNegativeInt = 0  # in steps
    scores: tuple[Checkup, ...] = ()  # against one opponent
    best: Checkup | None = None  # that of the best weights


class Run:
    def __init__(self, folder: PathLike, config: Config) -> None:
        self.folder, self.config = Path(folder), config
        suffix = "safetensors" if config.network.is_plain else "onnx"
        self.best, self.latest = self.folder / f"best.{suffix}", self.folder / f"latest.{suffix}"
        self.checkpoint = self.folder / "checkpoint.safetensors"
        self.curve = self.folder / "curve.png"

    @classmethod
    def create(cls, folder: PathLike, config: Config) -> Self:
        refuse_used(folder)
        run = cls(folder, config.pinned())
        write_description(folder, run.config)
        return run

    @classmethod
    def open(cls, folder: PathLike) -> Self:
        return cls(folder, read_description(folder).config)

    def lengthen(self, steps: int | None, minutes: float | None) -> None:
        """Give the run a new total length, which must be more than it has done."""
        settings = self.config.model_dump() | {"steps": steps, "minutes": minutes}
        longer = Run(self.folder, validate(Config, settings, "the new length"))
        done = self.load_checkpoint()[0]
        if longer.config != self.config:
            if longer.share_done(done) >= 1:
                raise AddamsError(
                    f"{self.folder} has already run for {done.steps:,} steps and "
                    f"{done.seconds / 60:.2f} minutes; give its new total length"
                )
            old = read_description(self.folder)
            length = old.config.model_dump(include={"steps", "minutes"})
            stretch = Stretch(until_steps=done.steps, versions=old.versions, **length)
            self.config = longer.config
            write_description(self.folder, self.config, *old.earlier, stretch)

    def share_done(self, counters: Counters) -> float:
        if self.config.minutes is not None:
            return min(counters.seconds / (60 * self.config.minutes), 1)
        return min(counters.steps / (self.config.steps or 1), 1)

    def load_checkpoint(self) -> tuple[Counters, dict[str, Tensors]]:
        """With no checkpoint yet, no counts and no parts."""
        if not self.checkpoint.exists():
            if self.best.exists():  # starting afresh would overwrite trained weights
                raise AddamsError(f"{self.checkpoint} is missing, so the run can't be resumed")
            return Counters(), {}
        # It holds a copy of the network for every snapshot, so it may pass a weights file's limit.
        flat, counters = load_tensors(self.checkpoint, Counters, any_size=True)
        parts: dict[str, Tensors] = {}
        for key, tensor in flat.items():
            part, _, name = key.partition("/")
            parts.setdefault(part, {})[name] = tensor
        return counters, parts

    def write_checkups(self, checkups: tuple[Checkup, ...], name: str = "evaluations") -> None:
        writer = csv.DictWriter(text := io.StringIO(), list(Checkup.model_fields))
        writer.writeheader()
        writer.writerows(checkup.model_dump() for checkup in checkups)
        write_file(self.folder / f"{name}.csv", text.getvalue(), replace=True)


def save_checkpoint(path: Path, counters: Counters, parts: dict[str, Tensors]) -> None:
    """One file holds everything, so a kill leaves the old checkpoint or the new one."""
    flat = {f"{part}/{name}": t for part, group in parts.items() for name, t in group.items()}
    save_tensors(path, flat, counters, replace=True)


def keep_opponents(folder: PathLike, config: Config) -> dict[str, str]:
    """What to load each opponent's name as: for a file, the copy that `folder` took of it first."""
    game, sources = config.build_game(), {}
    for name, role in config.roles.items():
        copy = next(Path(folder, OPPONENTS).glob(f"{role}.*"), None)
        if copy is None and not is_shipped(name) and (original := weights_path(name, game)):
            load_policy(name, game)  # a damaged file isn't worth keeping
            copy = Path(folder, OPPONENTS, role + (original.suffix or ".safetensors"))
            write_file(copy, original.read_bytes())
        sources[name] = str(copy or name)
    return sources


def keep_start(folder: PathLike, config: Config) -> Tensors | None:
    """The weights that `init` named when `folder` first asked."""
    if not config.init:
        return None
    if not (copy := Path(folder, START)).exists():
        save_tensors(copy, read_start(config.init, config.build_game()).tensors, Schema())
    return load_tensors(copy, Schema)[0]


def refuse_used(folder: PathLike) -> None:
    """A scratch file, left by a kill before anything was saved, doesn't count as use."""
    path = Path(folder)
    is_folder = path.is_dir()
    if path.exists() and not (is_folder and all(f.match(".partial-*") for f in path.iterdir())):
        hint = "resume it with --resume, or " if (path / "run.json").exists() else ""
        raise AddamsError(f"{folder} already exists: {hint}choose another folder")
    require_writable(folder)
