"""The training loop: update, refresh the opponents, evaluate, save."""

import contextlib
import functools
import math
import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import filelock
import numpy as np
import rich.console
import rich.progress
import torch

from addams_agents.arena.evaluation import Evaluation, evaluate
from addams_agents.arena.plan import QUICK_CHUNK_GAMES
from addams_agents.arena.tally import Estimate
from addams_agents.arena.wording import percent
from addams_agents.errors import NotFiniteError
from addams_agents.policies.loader import import_named, is_imported
from addams_agents.policies.play import Named
from addams_agents.policies.weights import Tensors
from addams_agents.training.building import build_learner, require_trainable
from addams_agents.training.curve import draw_curve
from addams_agents.training.experience import Experience
from addams_agents.training.learner import Learner
from addams_agents.training.metrics import MetricsFile
from addams_agents.training.rollouts import Rollouts
from addams_agents.training.run import (
    Checkup,
    Run,
    keep_opponents,
    keep_start,
    refuse_used,
    save_checkpoint,
)
from addams_agents.training.schema import Config
from addams_agents.training.snapshots import Snapshot
from addams_env import AddamsError
from addams_env.seating.policy import AnyPolicy
from addams_env.support.files import PathLike

OnUpdate = Callable[[int, Any], object] | None  # gets the steps so far, and the newest policy

_POOL_PLACES = 100  # a policy's share of seats is how often the pool lists it
_LOGGED = {"score", "win_rate", "wins", "draws", "losses", "rival_score", "rival_win_rate"}
_LAST_TRIES, _SECONDS_BETWEEN_TRIES = 20, 0.1  # at replacing a file that is held open
_COLUMNS = (
    rich.progress.TextColumn("{task.description}"),
    rich.progress.BarColumn(),
    rich.progress.TaskProgressColumn(),
    rich.progress.TextColumn("{task.fields[steps]:,} steps"),
    rich.progress.TimeRemainingColumn(),
)


def train(
    config: Config, folder: PathLike, *, show_progress: bool = False, on_update: OnUpdate = None
) -> Run:
    """Train in a new run folder. Ctrl-C saves, and then raises KeyboardInterrupt."""
    refuse_used(folder)
    require_trainable(config)
    Run.create(folder, config)
    return resume(folder, show_progress=show_progress, on_update=on_update)


def load_learner(folder: PathLike) -> Learner:
    """A run's learner, as of its last checkpoint. PPO's has the SB3 model as `model`."""
    run = Run.open(folder)
    rng, sources = np.random.default_rng(run.config.seed), keep_opponents(folder, run.config)
    learner = build_learner(run.config, rng, sources=sources)
    with _fitting(run):
        learner.load_state(run.load_checkpoint()[1])
    return learner


def resume(
    folder: PathLike,
    *,
    steps: int | None = None,
    minutes: float | None = None,
    show_progress: bool = False,
    on_update: OnUpdate = None,
) -> Run:
    """Carry a run on from its last checkpoint. `steps` or `minutes` is a new total length."""
    run = Run.open(folder)
    threads = torch.get_num_threads()
    try:
        with filelock.FileLock(Path(folder, ".lock"), timeout=0):
            if steps is not None or minutes is not None:
                run.lengthen(steps, minutes)
            _Trainer(run, show_progress).finish(on_update)
    except filelock.Timeout:
        raise AddamsError(f"another process is training in {folder}") from None
    except NotFiniteError as error:
        raise AddamsError(f"training diverged ({error}); try a lower ppo.learning_rate") from None
    finally:
        torch.set_num_threads(threads)
    return run


class _Trainer:
    def __init__(self, run: Run, show_progress: bool) -> None:
        self.console = rich.console.Console(
            stderr=True, quiet=not show_progress, markup=False, highlight=False
        )
        self.run, self.config = run, (config := run.config)
        self.counters, saved = run.load_checkpoint()
        self.clock_start = time.monotonic() - self.counters.seconds
        self.metrics = MetricsFile(run.folder / "tensorboard")

        # A resumed run deals new games, and evaluations never use the deals trained on.
        entropy = np.random.SeedSequence([config.seed, self.counters.steps])
        torch_seed, numpy_seed, deal_seed = entropy.generate_state(3).tolist()
        self.evaluation_seed = int(np.random.SeedSequence(config.seed).generate_state(4)[3])
        torch.manual_seed(torch_seed)

        start = None if saved else keep_start(run.folder, config)
        sources = keep_opponents(run.folder, config)
        self.learner = build_learner(config, np.random.default_rng(numpy_seed), start, sources)
        self.agent = agent = self.learner.agent
        torch.set_num_threads(agent.torch_threads)
        self.shaping: Any = config.shaping and import_named("shaping", config.shaping)
        self.snapshot = self.learner.converter_for(agent).snapshot
        self.best = self.snapshot()
        self.snapshots = [self.best]
        if saved:
            self._load(saved)
        self.policies = {name: self._load_policy(name) for name in config.roles}
        self.rollouts = Rollouts(
            agent.game,
            config.ppo.games,
            seed=deal_seed,
            threads=agent.threads,
            reader=agent.reader,
            live_share=config.seat_shares.live,
            opponents=self._pool(),
        )
        self.published: tuple[Checkup, ...] = ()

    def finish(self, on_update: OnUpdate) -> None:
        bar = rich.progress.Progress(*_COLUMNS, console=self.console)
        task = bar.add_task("Training", total=1)
        bar.update(task, completed=self._done(), steps=self.counters.steps)
        if self.counters.scores and self._done() < 1:
            self._judge_best_again()
        elif self.config.init and not self.counters.steps:  # training may only make them worse
            self.metrics.write(self._evaluate(), 0)
        times, last_save = self.config.evaluation_times, time.monotonic()
        with bar, _deferred_interrupt() as interrupt:
            while (done := self._done()) < 1 and not interrupt.is_set():
                metrics = self._update()
                if on_update:
                    on_update(self.counters.steps, self.snapshot().policy)
                self._take_snapshot_if_due()
                if is_due := int(self._done() * times) > int(done * times):
                    metrics |= self._evaluate()
                if is_due or time.monotonic() - last_save >= self.config.checkpoint_seconds:
                    self._save()
                    last_save = time.monotonic()
                self.metrics.write(metrics, self.counters.steps)
                bar.update(task, completed=self._done(), steps=self.counters.steps)
            self._save(is_last=True)
        if self._done() < 1:
            raise KeyboardInterrupt

    def _done(self) -> float:
        return self.run.share_done(self.counters)

    def _count(self, **counters: Any) -> None:
        self.counters = self.counters.model_copy(update=counters)

    def _update(self) -> dict[str, float]:
        """One rollout, and learning from it. Returns the metrics."""
        learner = self.learner
        learner.progress = self._done()
        learner.network.eval()
        experience = self.rollouts.collect(learner.choose, self.config.ppo.rollout)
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
        settings, steps = self.config.self_play, self.counters.steps
        is_due = steps - self.counters.last_snapshot >= settings.snapshot_every
        if self.config.seat_shares.snapshots and is_due:
            self.snapshots = [self.snapshot(), *self.snapshots][: settings.snapshots]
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

    def _play(self, snapshot: Snapshot, name: str, share: float = 1) -> Evaluation:
        """Every evaluation plays the same deals, so that they differ by skill more than luck."""
        return evaluate(
            self.agent.game,
            snapshot.policy,
            self.policies[name],
            games=math.ceil(share * self.config.evaluation.games),
            seed=self.evaluation_seed,
            chunk_games=None if self.config.network.is_plain else QUICK_CHUNK_GAMES,
            threads=self.agent.threads,
        )

    def _judge(self, snapshot: Snapshot) -> Checkup:
        result, settings = (
            self._play(snapshot, self.config.evaluation_opponent),
            self.config.evaluation,
        )
        figures = {key: value for key, value in vars(result).items() if key in Checkup.model_fields}
        if settings.rival:
            result = self._play(snapshot, settings.rival, settings.rival_share)
            figures |= {"rival_score": result.score, "rival_win_rate": result.win_rate}
        figures |= {"steps": self.counters.steps, "seconds": self.counters.seconds}
        return Checkup(**figures)

    def _evaluate(self) -> dict[str, float]:
        now: Any = self._judge(snapshot := self.snapshot())
        if self.counters.best is None or now.total >= self.counters.best.total:
            self.best = snapshot
            self._count(best=now)
        self._count(scores=(*self.counters.scores, now))
        text = (
            f"{now.steps:>12,} steps: scores "
            f"{percent(Estimate(now.score, now.score_low, now.score_high))} against "
            f"{self.config.evaluation_opponent} "
            f"(won {now.wins:,}, drew {now.draws:,}, lost {now.losses:,})"
        )
        if now.rival_score is not None:
            text += f", {now.rival_score:.1%} against {self.config.evaluation.rival}"
        self.console.print(text, soft_wrap=True)
        return {f"eval/{key}": value for key, value in now if key in _LOGGED and value is not None}

    def _judge_best_again(self) -> None:
        """A user's own code can't be copied, so it may play otherwise than when the run stopped."""
        then = self.counters.best or max(self.counters.scores, key=lambda checkup: checkup.total)
        self._count(best=(now := self._judge(self.best)))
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
        with _fitting(self.run):
            self.learner.load_state(saved)
            self.best = self.snapshot(saved["best"])
            ages = range(sum(part.startswith("snapshot_") for part in saved))
            self.snapshots = [self.snapshot(saved[f"snapshot_{age}"]) for age in ages]

    def _load_policy(self, name: str) -> AnyPolicy:
        policy = self.agent.load_policy(name)
        return Named(name, policy) if is_imported(name) else policy


@contextlib.contextmanager
def _fitting(run: Run) -> Iterator[None]:
    try:
        yield
    except (KeyError, RuntimeError, ValueError):
        raise AddamsError(f"{run.checkpoint} doesn't fit the run's run.json") from None


@contextlib.contextmanager
def _deferred_interrupt() -> Iterator[threading.Event]:
    """Ctrl-C sets the event, so that an update isn't cut in half. A second one stops at once."""
    interrupt = threading.Event()
    if threading.current_thread() is not threading.main_thread():
        yield interrupt
        return

    def defer(*_: Any) -> None:
        interrupt.set()
        signal.signal(signal.SIGINT, signal.default_int_handler)

    earlier = signal.signal(signal.SIGINT, defer)
    try:
        yield interrupt
    finally:
        signal.signal(signal.SIGINT, earlier)
