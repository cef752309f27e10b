"""Starting and resuming runs. The loop itself is in `loop`."""

import contextlib
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import filelock
import numpy as np
import torch

from addams_agents.errors import NotFiniteError
from addams_agents.training.building import build_learner, require_trainable
from addams_agents.training.learner import Learner
from addams_agents.training.loop import Loop, Update, fitting
from addams_agents.training.run import (
    Run,
    keep_opponents,
    refuse_used,
)
from addams_agents.training.schema import Config
from addams_env import AddamsError
from addams_env.support.files import PathLike

OnUpdate = Callable[[int, Any], object] | None  # gets the steps so far, and the newest policy


def train(
    config: Config, folder: PathLike, *, show_progress: bool = False, on_update: OnUpdate = None
) -> Run:
    """Train an agent. Ctrl-C saves the run, and then raises KeyboardInterrupt.

    Args:
        config: The settings, from `load_config`.
        folder: A new folder for the run.
        show_progress: Whether to print the progress and each evaluation.
        on_update: A function to call after each update, with the steps so far and the policy.

    Returns:
        The run. Its `best` and `latest` are the paths of its weights.
    """
    _create(config, folder)
    return resume(folder, show_progress=show_progress, on_update=on_update)


@dataclass
class Updates:
    """Each loop over it carries the run on, and saves it when it is left.

    It is no generator, because a generator that has a name stays open after a `break`.
    """

    run: Run
    show_progress: bool = False

    def __iter__(self) -> Iterator[Update]:
        return _updates(self.run, self.show_progress)


def updates(config: Config, folder: PathLike, *, show_progress: bool = False) -> Iterable[Update]:
    """As `train`, but yield each `Update`. Leaving the loop saves the run, for `resume`.

    `config`, `folder` and `show_progress` are as for `train`.
    """
    _create(config, folder)
    return Updates(Run.open(folder), show_progress)


def resume(
    folder: PathLike,
    *,
    steps: int | None = None,
    minutes: float | None = None,
    show_progress: bool = False,
    on_update: OnUpdate = None,
) -> Run:
    """Go on with the run in `folder`, from its last checkpoint.

    `steps` or `minutes` sets a new total length. `show_progress`, `on_update` and the result are
    as for `train`.
    """
    run = Run.open(folder)
    with contextlib.closing(_updates(run, show_progress, steps, minutes)) as going:
        for update in going:
            if on_update:
                on_update(update.steps, update.policy)
    return run


def load_learner(folder: PathLike) -> Learner:
    """Return the `Learner` of the run in `folder`, as it was at the last checkpoint.

    With PPO, its `model` is the MaskablePPO. This imports any code that the run names.
    """
    run = Run.open(folder)
    rng, sources = np.random.default_rng(run.config.seed), keep_opponents(folder, run.config)
    learner = build_learner(run.config, rng, sources=sources)
    with fitting(run):
        learner.load_state(run.load_checkpoint()[1])
    return learner


def _create(config: Config, folder: PathLike) -> None:
    refuse_used(folder)
    require_trainable(config)
    Run.create(folder, config)


def _updates(
    run: Run, show_progress: bool, steps: int | None = None, minutes: float | None = None
) -> Generator[Update, None, None]:
    threads = torch.get_num_threads()
    try:
        with filelock.FileLock(run.folder / ".lock", timeout=0):
            if steps is not None or minutes is not None:
                run.lengthen(steps, minutes)
            yield from Loop(run, show_progress).updates()
    except filelock.Timeout:
        raise AddamsError(f"another process is training in {run.folder}") from None
    except NotFiniteError as error:
        advice = "try a lower learning.learning_rate"
        raise AddamsError(f"training diverged ({error}); {advice}") from None
    finally:
        torch.set_num_threads(threads)
