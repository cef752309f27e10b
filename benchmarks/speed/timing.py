"""The one stopwatch that times us and the peers. It imports nothing of either."""

import itertools
import statistics
import time
from collections.abc import Callable
from typing import Any

SIZES = (8, 4096, 65536)
_WINDOWS = 3
_WINDOW_SECONDS = 0.05


def rate(timed: Callable[[Any], int], prepare: Callable[[], Any] = lambda: None) -> float:
    """Steps a second: the median of several windows, after one to warm up.

    `timed(prepare())` returns how many steps it made. `prepare` chooses actions, off the clock.
    """
    rates = []
    for _ in range(1 + _WINDOWS):
        steps, seconds = 0, 0.0
        for calls in itertools.count():
            if seconds >= _WINDOW_SECONDS and calls % 2 == 0:  # card games alternate cheap and dear
                break
            prepared = prepare()
            start = time.perf_counter()
            steps += timed(prepared)
            seconds += time.perf_counter() - start
        rates.append(steps / seconds)
    return statistics.median(rates[1:])


def seconds(job: Callable[[], object]) -> float:
    """The median time of a job, which is repeated if it is short."""
    times: list[float] = []
    while sum(times) < _WINDOWS * _WINDOW_SECONDS:
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def best(passes: list[Any]) -> Any:
    """The highest of each rate in results of the same form. A busy machine only ever lowers one."""
    if isinstance(passes[0], dict):
        return {key: best([one[key] for one in passes]) for key in passes[0]}
    return None if passes[0] is None else max(passes)


def aec_rate(env: Any, games: int = 40) -> float:
    """Decisions a second in PettingZoo's usual loop, replaying random games. Resets count."""
    script = []
    env.reset(seed=0)
    for number in range(games):
        env.reset(seed=number)
        for agent in env.possible_agents:
            env.action_space(agent).seed(number)
        actions = []
        for agent in env.agent_iter():
            seen, _, terminated, truncated, _ = env.last()
            is_over = terminated or truncated
            actions.append(
                None if is_over else int(env.action_space(agent).sample(seen["action_mask"]))
            )
            env.step(actions[-1])
        script.append(actions)
    decisions = sum(action is not None for actions in script for action in actions)

    def replay(_: None) -> int:
        for number, actions in enumerate(script):
            env.reset(seed=number)
            for _, action in zip(env.agent_iter(), actions, strict=False):
                env.last()
                env.step(action)
        return decisions

    return rate(replay)
