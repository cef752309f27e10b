"""A run folder, which describes itself and can be resumed from."""

import csv
import importlib.metadata
import json
import platform
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import NonNegativeFloat, NonNegativeInt

from addams_agents.policies.loader import RUN_WEIGHTS
from addams_agents.policies.weights import load_tensors, save_tensors
from addams_agents.training.config import Config
from addams_env import AddamsError
from addams_env.files import PathLike, Schema, atomic_write, validate

FORMAT = 1
_LIBRARIES = ("addams-env", "numba", "numpy", "torch", "stable-baselines3", "sb3-contrib")

Tensors = dict[str, np.ndarray]


class Checkup(Schema):
    """One evaluation during training."""

    steps: NonNegativeInt
    seconds: NonNegativeFloat
    win_rate: float
    low: float
    high: float


class Counters(Schema):
    """The counters of a checkpoint."""

    steps: NonNegativeInt = 0
    seconds: NonNegativeFloat = 0
    last_snapshot: NonNegativeInt = 0  # in steps
    scores: tuple[Checkup, ...] = ()


class _Description(Schema):
    format: int
    versions: dict[str, str]
    config: Config


class Run:
    def __init__(self, folder: PathLike, config: Config) -> None:
        self.folder, self.config = Path(folder), config
        self.best = self.folder / RUN_WEIGHTS
        self.latest = self.folder / "latest.safetensors"
        self.checkpoint = self.folder / "checkpoint.safetensors"
        self.curve = self.folder / "curve.png"

    @classmethod
    def create(cls, folder: PathLike, config: Config) -> Self:
        refuse_used(folder)
        versions = {name: importlib.metadata.version(name) for name in _LIBRARIES}
        versions["python"] = platform.python_version()
        description = _Description(format=FORMAT, versions=versions, config=config)
        with atomic_write(Path(folder, "run.json")) as scratch:
            scratch.write_text(description.model_dump_json(indent=2) + "\n", encoding="utf-8")
        return cls(folder, config)

    @classmethod
    def open(cls, folder: PathLike) -> Self:
        path = Path(folder, "run.json")
        if not path.is_file():
            raise AddamsError(f"{folder} is not a run folder: it has no run.json")
        try:
            content = json.loads(path.read_text(encoding="utf-8-sig"))
            is_newer = content["format"] > FORMAT
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            raise AddamsError(f"{path} is damaged: {type(error).__name__}: {error}") from None
        if is_newer:
            raise AddamsError(f"{path} has format {content['format']}; upgrade addams-env")
        return cls(folder, validate(_Description, content, path).config)

    def save_checkpoint(self, progress: Counters, parts: dict[str, Tensors]) -> None:
        """One file holds everything, so a kill leaves the old checkpoint or the new one."""
        flat = {f"{part}/{name}": t for part, group in parts.items() for name, t in group.items()}
        save_tensors(self.checkpoint, flat, progress, replace=True)

    def load_checkpoint(self) -> tuple[Counters, dict[str, Tensors]]:
        """With no checkpoint yet, no progress and no parts."""
        if not self.checkpoint.exists():
            if self.best.exists():  # starting afresh would overwrite trained weights
                raise AddamsError(f"{self.checkpoint} is missing, so the run can't be resumed")
            return Counters(), {}
        # It holds a copy of the network for every snapshot, so it may pass a weights file's limit.
        flat, progress = load_tensors(self.checkpoint, Counters, any_size=True)
        parts: dict[str, Tensors] = {}
        for key, tensor in flat.items():
            part, _, name = key.partition("/")
            parts.setdefault(part, {})[name] = tensor
        return progress, parts

    def write_scores(self, scores: tuple[Checkup, ...]) -> None:
        with (
            atomic_write(self.folder / "evaluations.csv", replace=True) as scratch,
            scratch.open("w", newline="", encoding="utf-8") as file,
        ):
            table = csv.DictWriter(file, list(Checkup.model_fields))
            table.writeheader()
            table.writerows(score.model_dump() for score in scores)


def refuse_used(folder: PathLike) -> None:
    """A scratch file, left by a kill before anything was saved, doesn't count as use."""
    path = Path(folder)
    is_folder = path.is_dir()
    if path.exists() and not (is_folder and all(f.match(".partial-*") for f in path.iterdir())):
        hint = "resume it with --resume, or " if (path / "run.json").exists() else ""
        raise AddamsError(f"{folder} already exists: {hint}choose another folder")
