"""The three things that can enter the benchmark. Each becomes a trainer in a run's process."""

import functools
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cloudpickle

from addams_agents.benchmark.measuring import Trainer, marked
from addams_agents.games.suite import Task
from addams_agents.policies import loader
from addams_agents.training.config import load_config
from addams_agents.training.jobs import Files, Needs, read_files
from addams_agents.training.run import Run, keep_opponents, keep_start
from addams_agents.training.schema import Config
from addams_agents.training.sweep import needs_of
from addams_env import AddamsError, Game
from addams_env.seating.policy import digest_of
from addams_env.support.checks import quoted
from addams_env.support.extras import import_extra
from addams_env.support.files import PathLike

_WEIGHTS, _RUN = "policy", "run"  # in a run's folder


class Entry:
    """Making one checks all that can be checked before anything runs."""

    flag: str
    about: str  # for the report
    is_trained = True

    def __init__(self, name: PathLike, tasks: list[Task]) -> None:
        self.name = os.fspath(name)
        self.needs = Needs([self.name])

    def files(self, task: Task, seed: int) -> Files:
        """What a run's folder starts with, since a worker needn't share a disk with us."""
        return {}

    def identity(self, task: Task) -> list[str | None]:
        """All that is known to decide a run's result, besides its seed."""
        return [_digest(self.name, task.test_game())]

    def code(self) -> dict[str, str]:
        """The digests of what a run imports for itself. A script's own code is sent to it."""
        names = filter(loader.is_imported, self.needs.names)
        return {name: _code_digest(name) for name in names if not name.startswith("__main__:")}

    def start_unchanged(self, code: dict[str, str], folder: Path) -> Trainer:
        """A benchmark takes hours, in which its user may go on editing."""
        for name, digest in code.items():
            if _code_digest(name) != digest:
                raise AddamsError(f"{name} was changed while the benchmark ran")
        return self.start(folder)

    def start(self, folder: Path) -> Trainer:
        raise NotImplementedError


class FixedPolicy(Entry):
    flag, is_trained = "--policy", False

    def __init__(self, name: PathLike, tasks: list[Task]) -> None:
        super().__init__(name, tasks)
        causes = {}
        for task in tasks:
            try:
                loader.load_policy(self.name, task.test_game())
            except AddamsError as error:
                causes[task.name] = error
        if causes:
            fitting = " ".join(f"--task {task.name}" for task in tasks if task.name not in causes)
            advice = f". For the tasks that it fits, add {fitting}" if fitting else ""
            raise AddamsError(f"{next(iter(causes.values()))}{advice}")
        played = dict.fromkeys(loader.result_name(self.name, task.test_game()) for task in tasks)
        self.about = f"The fixed policy {' or '.join(played)}, which the benchmark didn't train."

    def files(self, task: Task, seed: int) -> Files:
        weights = loader.own_weights(self.name, task.test_game())
        return {_WEIGHTS + Path(weights).suffix: Path(weights).read_bytes()} if weights else {}

    def start(self, folder: Path) -> Trainer:
        source = next(folder.glob(f"{_WEIGHTS}*"), self.name)
        return lambda *_: iter([(0, source)])


class OutsideTrainer(Entry):
    flag, about = "--trainer", "An outside trainer, which counts its own steps."

    def __init__(self, name: PathLike, tasks: list[Task]) -> None:
        super().__init__(name, tasks)
        if not loader.is_imported(self.name):
            raise AddamsError(f"a trainer is named as MODULE:ATTRIBUTE, not {quoted(self.name)}")
        if not callable(loader.import_named("trainer", self.name)):
            raise AddamsError(f"trainer {self.name} must be a function, train(game, steps, seed)")

    def start(self, folder: Path) -> Trainer:
        return loader.import_named("trainer", self.name)


class Recipe(Entry):
    flag = "--config"

    def __init__(self, name: PathLike, tasks: list[Task]) -> None:
        super().__init__(name, tasks)
        building = import_extra("addams_agents.training.building", "train")
        self._configs = {task.name: self._config_for(task) for task in tasks}
        for config in self._configs.values():
            building.require_trainable(config.model_copy(update={"device": "cpu"}))
        needs = list(map(needs_of, self._configs.values()))
        self.needs = needs[0]._replace(names=[name for each in needs for name in each.names])
        self.about = _describe(list(self._configs.values()))

    def _config_for(self, task: Task) -> Config:
        brief = {"times": 1, "games": 1}  # the benchmark does the measuring
        given = {"game": task.name, "steps": task.steps, "seed": 0, "evaluation": brief}
        config = load_config(self.name, **given)
        if config.build_game() != task.game():
            raise AddamsError(f"{self.name}: its options change the game of the task {task.name}")
        return config.model_copy(update={"threads": config.threads or 1}).pinned()

    def files(self, task: Task, seed: int) -> Files:
        config = self._configs[task.name].model_copy(update={"seed": seed})
        with tempfile.TemporaryDirectory() as scratch:
            run = Run.create(Path(scratch, _RUN), config)
            keep_opponents(run.folder, config)
            keep_start(run.folder, config)
            return read_files(Path(scratch))

    def identity(self, task: Task) -> list[str | None]:
        config, game = self._configs[task.name], task.game()
        names = [*needs_of(config).names, config.init or ""]
        return [config.model_dump_json(), *(_digest(name, game) for name in names if name)]

    def start(self, folder: Path) -> Trainer:
        return functools.partial(_follow, folder / _RUN)


def _describe(configs: list[Config]) -> str:
    """It names any hand-made knowledge, since a result can't be read without that."""
    used: dict[str, list[str]] = {
        "learner": [c.learner for c in configs],
        "network": [c.network.architecture for c in configs],
        "inputs": [c.network.inputs for c in configs],
        "opponents": [name for c in configs for name in c.opponent_weights],
        "teacher": [c.imitation.teacher for c in configs if c.learner == "imitation"],
        "shaping": [c.shaping for c in configs if c.shaping],
        "first weights": [c.init for c in configs if c.init],
    }
    facts = (f"Its {k}: {', '.join(dict.fromkeys(names))}." for k, names in used.items() if names)
    return f"A recipe. {' '.join(facts)}"


def _follow(folder: Path, game: Game, steps: int, seed: int) -> Iterator[tuple[int, Any]]:
    """Only the curve's points are yielded, since building a policy takes time."""
    updates = import_extra("addams_agents.training.trainer", "train").Updates(Run.open(folder))
    progress = marked(((update.steps, update) for update in updates), steps)
    return ((done, update.policy) for done, update, is_due in progress if is_due)


def _digest(name: str, game: Game) -> str | None:
    return _code_digest(name) if loader.is_imported(name) else loader.name_digest(name, game)


def _code_digest(name: str) -> str:
    """Of the module's own file, and not of what it imports."""
    found = loader.import_named("code", name)
    file = getattr(sys.modules[name.partition(":")[0]], "__file__", None)
    return digest_of(
        name.encode() + (Path(file).read_bytes() if file else cloudpickle.dumps(found))
    )
