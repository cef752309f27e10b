"""The training loop: update, refresh the opponents, evaluate, save."""

import contextlib
import signal
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import filelock
import numpy as np
import rich.console
import rich.progress
import torch
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import ConstantSchedule

from addams_agents.arena.evaluation import evaluate
from addams_agents.play import named
from addams_agents.policies.clues import ClueReader
from addams_agents.policies.loader import is_imported, load_policy
from addams_agents.policies.network import Network, NotFiniteError
from addams_agents.sb3 import AddamsVecEnv
from addams_agents.training.config import SELF_PLAY, Config
from addams_agents.training.curve import draw_curve
from addams_agents.training.metrics import MetricsFile
from addams_agents.training.model import AddamsPolicy, build_model, checked_device
from addams_agents.training.run import Checkup, Run, Tensors, keep_opponents, refuse_used
from addams_env import AddamsError, Policy
from addams_env.files import PathLike

OnUpdate = Callable[[int, Network], object] | None  # gets the steps so far, and the newest policy

_POOL_SLOTS = 20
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
    checked_device(config.device)
    require_trainable(config)
    Run.create(folder, config)
    return resume(folder, show_progress=show_progress, on_update=on_update)


def require_trainable(config: Config) -> None:
    """So that a mistake leaves no folder behind."""
    game = config.build_game()
    for name in filter(None, (config.fixed_opponent, config.evaluation_opponent)):
        load_policy(name, game)
    if config.network.inputs != "observation":
        ClueReader(game)


def resume(folder: PathLike, *, show_progress: bool = False, on_update: OnUpdate = None) -> Run:
    """Carry a run on from its last checkpoint, to the length that it was given."""
    run = Run.open(folder)
    threads = torch.get_num_threads()
    try:
        with filelock.FileLock(Path(folder, ".lock"), timeout=0):
            torch.set_num_threads(run.config.threads)
            _Trainer(run, show_progress).finish(on_update)
    except filelock.Timeout:
        raise AddamsError(f"another process is training in {folder}") from None
    except NotFiniteError as error:
        raise AddamsError(f"training diverged ({error}); try a lower ppo.learning_rate") from None
    finally:
        torch.set_num_threads(threads)
    return run


@dataclass(eq=False)
class _Live:
    """An opponent whose weights can be replaced in the middle of its games."""

    network: Network

    def __call__(self, *arguments: Any) -> np.ndarray:
        return self.network(*arguments)


class _Trainer:
    def __init__(self, run: Run, show_progress: bool) -> None:
        self.console = rich.console.Console(
            stderr=True, quiet=not show_progress, markup=False, highlight=False
        )
        self.run, self.config = run, run.config
        self.game = self.config.build_game()
        self.counters, saved = run.load_checkpoint()
        self.clock_start = time.monotonic() - self.counters.seconds

        # A resumed run deals new games, and evaluations never use the deals trained on.
        entropy = np.random.SeedSequence([self.config.seed, self.counters.steps])
        torch_seed, numpy_seed, deal_seed = entropy.generate_state(3).tolist()
        self.evaluation_seed = int(np.random.SeedSequence(self.config.seed).generate_state(4)[3])
        torch.manual_seed(torch_seed)
        np.random.seed(numpy_seed)  # SB3 shuffles minibatches with it

        threads = self.config.threads
        self.games = AddamsVecEnv(
            self.game, self.config.ppo.games, seed=deal_seed, threads=threads, dtype="int8"
        )
        self.model = build_model(self.config, self.games)
        self.model.num_timesteps = self.counters.steps
        self.model.set_logger(Logger(None, [MetricsFile(run.folder / "tensorboard")]))
        self.policy: AddamsPolicy = self.model.policy  # type: ignore[assignment]
        self.best, self.snapshots = self._freeze(), [self._freeze()]
        if saved:
            self._load(saved)
        sources, fixed = keep_opponents(run.folder, self.config), self.config.fixed_opponent
        self.fixed = [self._load_policy(sources[fixed])] if fixed else []
        self.judge = self._load_policy(sources[self.config.evaluation_opponent])
        self.live = _Live(self._freeze())
        self._seat_opponents()
        self.best_win_rate = 0.0
        self.published: tuple[Checkup, ...] = ()

    def finish(self, on_update: OnUpdate) -> None:
        bar = rich.progress.Progress(*_COLUMNS, console=self.console)
        task = bar.add_task("Training", total=1, steps=self.counters.steps)
        if self.counters.scores and self._done() < 1:
            self._judge_best_again()
        times, last_save = self.config.evaluation.times, time.monotonic()
        with bar, _deferred_interrupt() as interrupt:
            while (done := self._done()) < 1 and not interrupt.is_set():
                self._update()
                if on_update:
                    on_update(self.counters.steps, self.live.network)
                self._take_snapshot_if_due()
                if is_due := int(self._done() * times) > int(done * times):
                    self._evaluate()
                if is_due or time.monotonic() - last_save >= self.config.checkpoint_seconds:
                    self._save()
                    last_save = time.monotonic()
                self.model.logger.dump(self.counters.steps)
                bar.update(task, completed=self._done(), steps=self.counters.steps)
            self._save()
        if self._done() < 1:
            raise KeyboardInterrupt

    def _done(self) -> float:
        return self.run.share_done(self.counters)

    def _count(self, **counters: Any) -> None:
        self.counters = self.counters.model_copy(update=counters)

    def _update(self) -> None:
        """One rollout and the PPO epochs on it."""
        ppo, model, done = self.config.ppo, self.model, self._done()
        rate = np.interp(done, [0, 1], [ppo.learning_rate, ppo.final_learning_rate])
        model.lr_schedule = ConstantSchedule(float(rate))
        model.ent_coef = float(np.interp(done, [0, 1], [ppo.entropy, ppo.final_entropy]))
        model.learn(ppo.games * ppo.rollout, reset_num_timesteps=False, log_interval=None)  # type: ignore[arg-type]
        self.live.network = self._freeze()
        self._count(steps=model.num_timesteps, seconds=time.monotonic() - self.clock_start)
        model.logger.record("train/entropy_bonus", model.ent_coef)
        model.logger.record("time/fps", self.counters.steps / self.counters.seconds)
        if recent := model.ep_info_buffer:
            model.logger.record("rollout/ep_rew_mean", np.mean([game["r"] for game in recent]))
            model.logger.record("rollout/ep_len_mean", np.mean([game["l"] for game in recent]))

    def _take_snapshot_if_due(self) -> None:
        settings, steps = self.config.self_play, self.counters.steps
        is_due = steps - self.counters.last_snapshot >= settings.snapshot_every
        if self.config.opponents == SELF_PLAY and is_due:
            self.snapshots = [self._freeze(), *self.snapshots][: settings.snapshots]
            self._count(last_snapshot=steps)
            self._seat_opponents()

    def _seat_opponents(self) -> None:
        pool: list[Policy] = self.fixed
        if self.config.opponents == SELF_PLAY:  # a policy's share is how often it is listed
            settings = self.config.self_play
            fixed = round(_POOL_SLOTS * settings.heuristic_share)
            live = round(_POOL_SLOTS * settings.live_share)
            others = self.fixed * fixed + [self.live] * live
            pool = others * len(self.snapshots) + [*self.snapshots] * (_POOL_SLOTS - len(others))
        self.games.learners.set_opponents(pool)

    def _judge(self, network: Network) -> Checkup:
        """Every evaluation plays the same deals, so that they differ by skill more than luck."""
        result = evaluate(
            self.game,
            network,
            self.judge,
            games=self.config.evaluation.games,
            seed=self.evaluation_seed,
            threads=self.config.threads,
        )
        interval = {key: getattr(result, key) for key in ("win_rate", "low", "high")}
        return Checkup(steps=self.counters.steps, seconds=self.counters.seconds, **interval)

    def _evaluate(self) -> None:
        checkup = self._judge(network := self._freeze())
        if checkup.win_rate >= self.best_win_rate:
            self.best, self.best_win_rate = network, checkup.win_rate
        self._count(scores=(*self.counters.scores, checkup))
        self.model.logger.record("eval/win_rate", checkup.win_rate)
        self.console.print(
            f"{checkup.steps:>12,} steps: wins {checkup.win_rate:.1%} ({checkup.low:.1%} to "
            f"{checkup.high:.1%}) against {self.config.evaluation_opponent}"
        )

    def _judge_best_again(self) -> None:
        """A user's own code can't be copied, so it may play otherwise than when the run stopped."""
        now, then = self._judge(self.best), max(self.counters.scores, key=lambda c: c.win_rate)
        self.best_win_rate = now.win_rate
        if now.high < then.low or then.high < now.low:
            name = f"evaluations-until-{now.steps}"
            self.run.write_checkups(self.counters.scores, name)
            self._count(scores=(now,))
            self.console.print(f"The opponent has changed. Earlier win rates are in {name}.csv.")

    def _save(self) -> None:
        latest = self._freeze()
        if not self.counters.scores:
            self.best = latest
        parts = {f"snapshot_{age}": old.tensors for age, old in enumerate(self.snapshots)}
        parts |= {"weights": self.policy.tensors(), "optimizer": self.policy.optimizer_tensors()}
        self.run.save_checkpoint(self.counters, {**parts, "best": self.best.tensors})
        latest.save(self.run.latest, replace=True)
        self.best.save(self.run.best, replace=True)
        if self.counters.scores != self.published:
            try:
                self.run.write_checkups(self.counters.scores)
                draw_curve(self.run, self.counters.scores)
                self.published = self.counters.scores
            except OSError as error:  # on Windows, a viewer may hold either file open
                self.console.print(f"Not updated: {error.filename}: {error.strerror}")

    def _load(self, saved: dict[str, Tensors]) -> None:
        try:
            self.policy.load_tensors(saved["weights"], saved.get("optimizer", {}))
            self.best = self._freeze(saved["best"])
            ages = range(sum(part.startswith("snapshot_") for part in saved))
            self.snapshots = [self._freeze(saved[f"snapshot_{age}"]) for age in ages]
        except (KeyError, RuntimeError, ValueError):
            raise AddamsError(f"{self.run.checkpoint} doesn't fit the run's run.json") from None

    def _freeze(self, tensors: Tensors | None = None) -> Network:
        tensors = self.policy.actor_tensors() if tensors is None else tensors
        return Network(self.game, self.config.network.inputs, tensors, threads=self.config.threads)

    def _load_policy(self, name: str) -> Policy:
        policy = load_policy(name, self.game, threads=self.config.threads)
        if not is_imported(name):
            return policy
        return named(name, policy)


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
