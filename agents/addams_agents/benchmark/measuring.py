"""One run: training on one task with one seed, and measuring its policies along the way."""

import random
import signal
import statistics
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from addams_agents.arena.evaluation import evaluate
from addams_agents.benchmark.records import Outcome
from addams_agents.games.suite import Task
from addams_agents.policies.loader import policy_of
from addams_agents.policies.sb3_model import adopted
from addams_agents.solving.answers import exploit_exactly
from addams_env import AddamsError, BasePolicy, Game
from addams_env.support.checks import quoted, whole_number
from addams_env.support.files import write_file

RESULT = "result.json"
CURVE_POINTS = 5
_EARLY_GAMES_DIVISOR = 4  # a curve's earlier points are measured on fewer games than its last
_FIRST_TEST_SEED = 10**9  # so that a trainer that uses its seed never meets the test's deals
_CHUNK_GAMES = 4096  # whatever a policy says that it costs, so that all meet the same deals
_MAX_STEPS = 10**15

Trainer = Callable[[Game, int, int], Any]  # (game, steps, seed)


def run(start: Callable[[Path], Trainer], task: Task, seed: int, digest: str, folder: Path) -> None:
    """The job of one process. `start` gives the trainer that works in this folder."""
    stopped = threading.Event()

    def stop(*_: Any) -> None:
        stopped.set()
        raise KeyboardInterrupt

    signal.signal(signal.SIGINT, stop)
    random.seed(seed)
    np.random.seed(seed)
    outcome = measure_trainer(start(folder), task, seed)
    if stopped.is_set():  # many trainers catch Ctrl-C, and return what they have so far
        raise KeyboardInterrupt
    outcome = outcome.model_copy(update={"cpu_seconds": time.process_time(), "digest": digest})
    write_file(folder / RESULT, outcome.model_dump_json() + "\n", replace=True)


def measure_trainer(train: Trainer, task: Task, seed: int) -> Outcome:
    """A policy is measured before the trainer goes on, since it may share the trainer's weights."""
    made, game = train(task.game(), task.steps, seed), task.test_game()
    progress = made if isinstance(made, Iterator) else [(task.steps, made)]
    curve: dict[int, float] = {}
    steps, policy = 0, None
    for steps, given, is_due in marked(progress, task.steps):
        policy = _as_policy(given, task, game)  # at once, since a file may not last
        if is_due and steps < task.steps:
            games = task.games // _EARLY_GAMES_DIVISOR
            curve[steps] = _measure(task._replace(games=games), game, policy, seed).value
    if policy is None:
        raise AddamsError("the trainer yielded no policy")
    last = _measure(task, game, policy, seed)
    return last.model_copy(update={"curve": list((curve | {steps: last.value}).items())})


def marked(progress: Iterable[Any], budget: int) -> Iterator[tuple[int, Any, bool]]:
    """Each (steps, policy), and whether it is a point of the curve. It ends at the budget."""
    before = 0
    for pair in progress:
        if not (isinstance(pair, tuple) and len(pair) == 2):
            raise AddamsError(f"a trainer must yield (steps, policy), not {quoted(pair)}")
        steps = whole_number("the steps so far", pair[0], before, _MAX_STEPS)
        yield steps, pair[1], steps * CURVE_POINTS // budget > before * CURVE_POINTS // budget
        if (before := steps) >= budget:
            return


def _as_policy(given: Any, task: Task, test_game: Game) -> BasePolicy:
    if given is None:
        raise AddamsError(
            "the trainer gave None: it must return a policy, or yield (steps, policy)"
        )
    return policy_of(adopted(given, task.game()), test_game)[1]


def _measure(task: Task, game: Game, policy: BasePolicy, seed: int) -> Outcome:
    seed += _FIRST_TEST_SEED
    if not task.panel:
        exact = exploit_exactly(game, policy, seed=seed)
        return Outcome(curve=[(0, exact.nash_conv)], against={}, samples=exact.samples)
    settings: dict[str, Any] = {"games": task.games, "seed": seed, "chunk_games": _CHUNK_GAMES}
    scores = {name: evaluate(game, policy, name, **settings).score for name in task.panel}
    return Outcome(curve=[(0, statistics.fmean(scores.values()))], against=scores)
