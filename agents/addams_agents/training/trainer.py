"""The training loop: update, refresh the opponents, evaluate, save."""

import contextlib
import signal
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import filelock
import numpy as np
import rich.console
import rich.progress
import torch
from stable_baselines3.common.logger import configure
from stable_baselines3.common.utils import ConstantSchedule

from addams_agents.arena.evaluation import evaluate
from addams_agents.play import named
from addams_agents.policies.loader import full_name, is_imported, load_policy
from addams_agents.policies.network import Network, NotFiniteError
from addams_agents.sb3 import AddamsVecEnv
from addams_agents.training.config import SELF_PLAY, Config
from addams_agents.training.curve import draw_curve
from addams_agents.training.model import AddamsPolicy, build_model, checked_device
from addams_agents.training.run import Checkup, Run, Tensors, refuse_used
from addams_env import AddamsError, Policy
from addams_env.files import PathLike

_POOL_SLOTS = 20
_COLUMNS = (
    rich.progress.TextColumn("{task.description}"),
    rich.progress.BarColumn(),
    rich.progress.TaskProgressColumn(),
    rich.progress.TextColumn("{task.fields[steps]:,} steps"),
    rich.progress.TimeRemainingColumn(),
)


def train(config: Config, folder: PathLike, *, show_progress: bool = False) -> Run:
    """Train in a new run folder. Ctrl-C saves, and then raises KeyboardInterrupt."""
    refuse_used(folder)
    checked_device(config.device)
    game = config.build_game()

    def pinned(name: str) -> str:
        load_policy(name, game)  # so that a bad name leaves no folder behind
        return full_name(name)

    opponents = SELF_PLAY if config.opponents == SELF_PLAY else pinned(config.opponents)
    judged = config.evaluation.model_copy(update={"against": pinned(config.evaluation_opponent)})
    Run.create(folder, config.model_copy(update={"opponents": opponents, "evaluation": judged}))
    return resume(folder, show_progress=show_progress)


def resume(folder: PathLike, *, show_progress: bool = False) -> Run:
    """Carry a run on from its last checkpoint, to the length that it was given."""
    run = Run.open(folder)
    threads = torch.get_num_threads()
    try:
        with filelock.FileLock(Path(folder, ".lock"), timeout=0):
            torch.set_num_threads(run.config.threads)
            _Trainer(run).finish(show_progress)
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
    def __init__(self, run: Run) -> None:
        self.run, self.config = run, run.config
        self.game = self.config.build_game()
        self.progress, saved = run.load_checkpoint()
        self.clock_start = time.monotonic() - self.progress.seconds

        # A resumed run deals new games, and evaluations never use the deals trained on.
        entropy = np.random.SeedSequence([self.config.seed, self.progress.steps])
        torch_seed, numpy_seed, deal_seed = entropy.generate_state(3).tolist()
        self.evaluation_seed = int(np.random.SeedSequence(self.config.seed).generate_state(4)[3])
        torch.manual_seed(torch_seed)
        np.random.seed(numpy_seed)  # SB3 shuffles minibatches with it

        threads = self.config.threads
        self.games = AddamsVecEnv(
            self.game, self.config.ppo.games, seed=deal_seed, threads=threads, dtype="int8"
        )
        self.model = build_model(self.config, self.games)
        self.model.num_timesteps = self.progress.steps
        self.model.set_logger(configure(str(run.folder / "tensorboard"), ["tensorboard"]))
        self.policy: AddamsPolicy = self.model.policy  # type: ignore[assignment]
        self.best, self.snapshots = self._freeze(), [self._freeze()]
        if saved:
            self._load(saved)
        is_self_play = self.config.opponents == SELF_PLAY
        self.fixed = self._load_policy("heuristic-v1" if is_self_play else self.config.opponents)
        self.judge = self._load_policy(self.config.evaluation_opponent)
        self.live = _Live(self._freeze())
        self._seat_opponents()

    def finish(self, show_progress: bool) -> None:
        console = rich.console.Console(stderr=True, quiet=not show_progress)
        bar = rich.progress.Progress(*_COLUMNS, console=console)
        task = bar.add_task("Training", total=1, steps=self.progress.steps)
        last_save = time.monotonic()
        with bar, _deferred_interrupt() as interrupt, contextlib.closing(self.model.logger):
            while self._done() < 1 and not interrupt.is_set():
                self._update()
                self._take_snapshot_if_due()
                if self._is_evaluation_due():
                    console.print(self._evaluate(), markup=False, highlight=False)
                self.model.logger.dump(self.progress.steps)
                if time.monotonic() - last_save >= self.config.checkpoint_seconds:
                    self._save()
                    last_save = time.monotonic()
                bar.update(task, completed=self._done(), steps=self.progress.steps)
            self._save()
        if self._done() < 1:
            raise KeyboardInterrupt

    def _done(self) -> float:
        """The finished share of the run."""
        if self.config.minutes is not None:
            return min(self.progress.seconds / (60 * self.config.minutes), 1)
        return min(self.progress.steps / (self.config.steps or 1), 1)

    def _count(self, **counters: Any) -> None:
        self.progress = self.progress.model_copy(update=counters)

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
        model.logger.record("time/fps", self.progress.steps / self.progress.seconds)
        if recent := model.ep_info_buffer:
            model.logger.record("rollout/ep_rew_mean", np.mean([game["r"] for game in recent]))
            model.logger.record("rollout/ep_len_mean", np.mean([game["l"] for game in recent]))

    def _take_snapshot_if_due(self) -> None:
        settings, steps = self.config.self_play, self.progress.steps
        is_due = steps - self.progress.last_snapshot >= settings.snapshot_every
        if self.config.opponents == SELF_PLAY and is_due:
            self.snapshots = [self._freeze(), *self.snapshots][: settings.snapshots]
            self._count(last_snapshot=steps)
            self._seat_opponents()

    def _seat_opponents(self) -> None:
        pool = [self.fixed]
        if self.config.opponents == SELF_PLAY:  # a policy's share is how often it is listed
            settings = self.config.self_play
            fixed = round(_POOL_SLOTS * settings.heuristic_share)
            live = round(_POOL_SLOTS * settings.live_share)
            others = [self.fixed] * fixed + [self.live] * live
            pool = others * len(self.snapshots) + [*self.snapshots] * (_POOL_SLOTS - len(others))
        self.games.learners.set_opponents(pool)

    def _is_evaluation_due(self) -> bool:
        done = self._done()
        return done >= 1 or done * self.config.evaluation.times >= len(self.progress.scores) + 1

    def _evaluate(self) -> str:
        """Every evaluation plays the same deals, so that scores differ by skill more than luck."""
        config, progress, network = self.config, self.progress, self._freeze()
        result = evaluate(
            self.game,
            network,
            self.judge,
            games=config.evaluation.games,
            seed=self.evaluation_seed,
            threads=config.threads,
        )
        if all(result.win_rate >= score.win_rate for score in progress.scores):
            self.best = network
        interval = {key: getattr(result, key) for key in ("win_rate", "low", "high")}
        score = Checkup(steps=progress.steps, seconds=progress.seconds, **interval)
        self._count(scores=(*progress.scores, score))
        self.model.logger.record("eval/win_rate", score.win_rate)
        self.run.write_scores(self.progress.scores)
        draw_curve(self.run, self.progress.scores)
        return (
            f"{score.steps:>12,} steps: wins {score.win_rate:.1%} "
            f"({score.low:.1%} to {score.high:.1%}) against {config.evaluation_opponent}"
        )

    def _save(self) -> None:
        latest = self._freeze()
        if not self.progress.scores:
            self.best = latest
        parts = {f"snapshot_{age}": old.tensors for age, old in enumerate(self.snapshots)}
        parts |= {"weights": self.policy.tensors(), "optimizer": self.policy.optimizer_tensors()}
        self.run.save_checkpoint(self.progress, {**parts, "best": self.best.tensors})
        latest.save(self.run.latest, replace=True)
        self.best.save(self.run.best, replace=True)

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
