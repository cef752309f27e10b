"""The training loop: update, refresh the opponents, evaluate, save."""

import contextlib
import functools
import os
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import rich.console
import rich.progress
import torch

from addams_agents.errors import NotFiniteError
from addams_agents.games.catalog import knowledge_class
from addams_agents.policies.loader import import_named, is_imported
from addams_agents.policies.play import Named
from addams_agents.policies.weights import Tensors
from addams_agents.training.building import build_learner
from addams_agents.training.curve import draw_curve
from addams_agents.training.experience import Experience
from addams_agents.training.interrupts import deferred_interrupt
from addams_agents.training.judge import Judge
from addams_agents.training.metrics import MetricsFile
from addams_agents.training.networks import tensors_of
from addams_agents.training.rollouts import Rollouts
from addams_agents.training.run import (
    Checkup,
    Run,
    keep_opponents,
    keep_start,
    save_checkpoint,
)
from addams_agents.training.snapshots import Snapshot
from addams_env import AddamsError, BasePolicy
from addams_env.seating.policy import AnyPolicy

_POOL_PLACES = 100  # a policy's share of seats is how often the pool lists it
_LOGGED = {
    "score",
    "win_rate",
    "wins",
    "draws",
    "losses",
    "rival_score",
    "rival_win_rate",
    "nash_conv",
}
_LAST_TRIES, _SECONDS_BETWEEN_TRIES = 20, 0.1  # at replacing a file that is held open
_COLUMNS = (
    rich.progress.TextColumn("{task.description}"),
    rich.progress.BarColumn(),
    rich.progress.TaskProgressColumn(),
    rich.progress.TextColumn("{task.fields[steps]:,} steps"),
    rich.progress.TimeRemainingColumn(),
)


@dataclass
class Update:
    """Where a run stands after one update."""

    steps: int  # so far
    metrics: dict[str, float]  # as TensorBoard gets them; `eval/` ones only after an evaluation
    _build: Callable[[], Snapshot] = field(repr=False)

    @functools.cached_property
    def policy(self) -> BasePolicy:
        """It keeps this update's weights."""
        return self._build().policy


class Loop:
    def __init__(self, run: Run, show_progress: bool) -> None:
        self.console = rich.console.Console(
            stderr=True, quiet=not show_progress, markup=False, highlight=False
        )
        self.run, self.config = run, (config := run.config)
        self.counters, saved = run.load_checkpoint()
        self.clock_start = time.monotonic() - self.counters.seconds
        self.metrics = MetricsFile(run.folder / "tensorboard")

        # A resumed run deals new games.
        entropy = np.random.SeedSequence([config.seed, self.counters.steps])
        torch_seed, numpy_seed, deal_seed = entropy.generate_state(3).tolist()
        torch.manual_seed(torch_seed)

        start = None if saved else keep_start(run.folder, config)
        sources = keep_opponents(run.folder, config)
        self.learner = build_learner(config, np.random.default_rng(numpy_seed), start, sources)
        self.agent = agent = self.learner.agent
        torch.set_num_threads(agent.torch_threads)
        self.shaping: Any = config.shaping and import_named("shaping", config.shaping)
        self.converter = self.learner.converter_for(agent)
        self.best = self.snapshot()
        self.snapshots = [self.best]
        if saved:
            self._load(saved)
        self.policies = {name: self._load_policy(name) for name in config.roles}
        self.judge = Judge(agent, self.policies)
        self.rollouts = Rollouts(
            agent.game,
            config.learning.games,
            seed=deal_seed,
            threads=agent.threads,
            reader=agent.reader,
            live_share=config.seat_shares.live,
            opponents=self._pool(),
        )
        self.published: tuple[Checkup, ...] = ()
        self.last_save = time.monotonic()

    def updates(self) -> Iterator[Update]:
        self.console.print(self._introduction(), soft_wrap=True)
        bar = rich.progress.Progress(*_COLUMNS, console=self.console)
        task = bar.add_task("Training", total=1)
        bar.update(task, completed=self._done(), steps=self.counters.steps)
        if self.counters.scores and self._done() < 1:
            self._judge_best_again()
        elif self.config.init and not self.counters.steps:  # training may only make them worse
            self.metrics.write(self._evaluate(), 0)
        with bar:
            while self._done() < 1:
                with deferred_interrupt() as interrupt:
                    update = self._advance()
                    bar.update(task, completed=self._done(), steps=self.counters.steps)
                try:
                    if interrupt.is_set() and self._done() < 1:
                        raise KeyboardInterrupt
                    yield update
                except (GeneratorExit, KeyboardInterrupt):
                    self._save(is_last=True)
                    raise
            self._save(is_last=True)

    def _introduction(self) -> str:
        """What hand-made knowledge the run has, since its results can't be read without that."""
        config, inputs = self.config, self.config.network.inputs
        seen = "the observation" if inputs == "observation" else f"the hand-made {inputs}"
        text = f"Training on {seen}, against {', '.join(config.opponent_weights)}."
        if config.learner == "imitation":
            text += f" Its teacher is {config.imitation.teacher}."
        if knowledge_class(type(self.agent.game)).needs_clues and inputs == "observation":
            text += " In this game, hand-made clues give a much stronger agent: see --clues."
        return text

    def _advance(self) -> Update:
        times, before = self.config.evaluation_times, self._done()
        metrics = self._update()
        self._take_snapshot_if_due()
        if is_due := int(self._done() * times) > int(before * times):
            metrics |= self._evaluate()
        if is_due or time.monotonic() - self.last_save >= self.config.checkpoint_seconds:
            self._save()
        self.metrics.write(metrics, self.counters.steps)
        build = functools.partial(self.converter.snapshot, self._weights())
        return Update(self.counters.steps, metrics, build)

    def snapshot(self) -> Snapshot:
        return self.converter.snapshot(self._weights())

    def _weights(self) -> Tensors:
        return self.converter.to_stored(tensors_of(self.learner.playing_network))

    def _done(self) -> float:
        return self.run.share_done(self.counters)

    def _count(self, **counters: Any) -> None:
        self.counters = self.counters.model_copy(update=counters)

    def _update(self) -> dict[str, float]:
        """One rollout, and learning from it. Returns the metrics."""
        learner = self.learner
        learner.progress, learner.steps = self._done(), self.counters.steps
        learner.network.eval()
        experience = self.rollouts.collect(learner.choose, self.config.learning.rollout)
        if self.shaping:
            self._shape(experience)
        learner.network.train()
        logged = learner.learn(experience) if len(experience.ready) else None
        steps = self.counters.steps + experience.steps
        self._count(steps=steps, seconds=time.monotonic() - self.clock_start)
        metrics = {f"train/{name}": float(value) for name, value in (logged or {}).items()}
        if not np.isfinite([value for name, value in metrics.items() if "loss" in name]).all():
            raise NotFiniteError("the loss overflows")
        metrics["time/fps"] = steps / self.counters.seconds
        if self.rollouts.recent:
            means = np.mean(self.rollouts.recent, axis=0)
            metrics["rollout/ep_rew_mean"], metrics["rollout/ep_len_mean"] = means
        return metrics

    def _shape(self, experience: Experience) -> None:
        bonus = np.asarray(self.shaping(experience))
        if bonus.shape != experience.reward.shape or not np.isfinite(bonus).all():
            raise AddamsError(f"{self.config.shaping} must return a finite number for each row")
        experience.reward += bonus

    def _take_snapshot_if_due(self) -> None:
        settings, steps = self.config.snapshots, self.counters.steps
        is_due = steps - self.counters.last_snapshot >= settings.every
        if self.config.seat_shares.snapshots and is_due:
            self.snapshots = [self.snapshot(), *self.snapshots][: settings.count]
            self._count(last_snapshot=steps)
            self.rollouts.set_opponents(self._pool())

    def _pool(self) -> list[AnyPolicy]:
        """Who plays the seats that aren't live."""
        seats = self.config.seat_shares
        shares = [(self.policies[name], share) for name, share in seats.fixed.items()]
        shares += [(old.policy, seats.snapshots / len(self.snapshots)) for old in self.snapshots]
        total = sum(share for _, share in shares)
        places = [(p, max(round(_POOL_PLACES * share / total), 1)) for p, share in shares if share]
        return [policy for policy, count in places for _ in range(count)]

    def _evaluate(self) -> dict[str, float]:
        snapshot = self.snapshot()
        now = self.judge(snapshot.policy, self.counters)
        if self.counters.best is None or self.judge.prefers(now, self.counters.best):
            self.best = snapshot
            self._count(best=now)
        self._count(scores=(*self.counters.scores, now))
        self.console.print(self.judge.describe(now), soft_wrap=True)
        return {f"eval/{key}": value for key, value in now if key in _LOGGED and value is not None}

    def _judge_best_again(self) -> None:
        """A user's own code can't be copied, so it may play otherwise than when the run stopped."""
        then = self.counters.best or max(self.counters.scores, key=lambda checkup: checkup.total)
        self._count(best=(now := self.judge(self.best.policy, self.counters)))
        if now.high < then.low or then.high < now.low:
            name = f"evaluations-until-{now.steps}"
            self.run.write_checkups(self.counters.scores, name)
            self._count(scores=(now,))
            self.console.print(f"The opponent has changed. Earlier results are in {name}.csv.")

    def _save(self, is_last: bool = False) -> None:
        run, latest = self.run, self.snapshot()
        if not self.counters.scores:
            self.best = latest
        parts = {f"snapshot_{age}": old.tensors for age, old in enumerate(self.snapshots)}
        parts = self.learner.state() | parts | {"best": self.best.tensors}
        checkpoint = functools.partial(save_checkpoint, counters=self.counters, parts=parts)
        self._replace(run.checkpoint, checkpoint, is_last)
        self._replace(run.latest, functools.partial(latest.policy.save, replace=True), is_last)
        self._replace(run.best, functools.partial(self.best.policy.save, replace=True), is_last)
        if self.counters.scores != self.published:
            try:
                self.run.write_checkups(self.counters.scores)
                draw_curve(self.run, self.counters.scores)
                self.published = self.counters.scores
            except OSError as error:  # on Windows, a viewer may hold either file open
                self.console.print(f"Not updated: {error.filename}: {error.strerror}")
        self.last_save = time.monotonic()

    def _replace(self, path: Path, write: Callable[[Path], None], is_last: bool) -> None:
        """Windows can't replace a file that a reader holds open. It waits for the next save."""
        for _ in range(_LAST_TRIES if is_last else 1):
            try:
                return write(path)
            except PermissionError:
                if not (path.is_file() and os.access(path.parent, os.W_OK)):
                    raise
                time.sleep(_SECONDS_BETWEEN_TRIES)
        if is_last:
            write(spare := path.with_stem(f"{path.stem}-{self.counters.steps}"))
            warnings.warn(f"{path} is held open, so rename {spare} to it later", stacklevel=1)

    def _load(self, saved: dict[str, Tensors]) -> None:
        with fitting(self.run):
            self.learner.load_state(saved)
            self.best = self.converter.snapshot(saved["best"])
            ages = range(sum(part.startswith("snapshot_") for part in saved))
            self.snapshots = [self.converter.snapshot(saved[f"snapshot_{age}"]) for age in ages]

    def _load_policy(self, name: str) -> AnyPolicy:
        policy = self.agent.load_policy(name)
        return Named(name, policy) if is_imported(name) else policy


@contextlib.contextmanager
def fitting(run: Run) -> Iterator[None]:
    try:
        yield
    except (KeyError, RuntimeError, ValueError):
        raise AddamsError(f"{run.checkpoint} doesn't fit the run's run.json") from None
