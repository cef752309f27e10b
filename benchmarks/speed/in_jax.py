"""Times `addams_env.jax` beside our batch and Pgx, in the peers' environment, and prints JSON."""

import functools
import json
import runpy
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import numpy as np
import pgx
from pgx.experimental import auto_reset

import addams_env
import addams_env.jax
from benchmarks.speed.timing import best, rate

PPO = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "jax_ppo.py"))
_GAMES, _STEPS, _UPDATES, _PASSES = 4096, 200, 2, 3
_TABLES = {"hand, 2 players": "card_game_hand", "Reunion, 4 players": "family_reunion"}
_LAYERS = PPO["LAYERS"], (64, 64)

Jobs = dict[str, Callable[[], Any]]


def scans(name: str) -> Jobs:
    """Random actions are chosen beforehand. The first two jobs play the very same games."""
    games, rng = addams_env.batch(name, _GAMES, seed=0), np.random.default_rng(0)
    step, actions = games.reset(), np.empty((_STEPS, _GAMES), np.int64)
    start = games.clone()
    for turn in actions:
        turn[:] = addams_env.random_policy(step.observation, step.action_mask, rng)
        step = games.step(turn)

    def in_batch() -> None:
        games.restore(start)
        for turn in actions:
            games.step(turn)

    env, plain = addams_env.jax.make(name, autoreset=True), addams_env.jax.make(name)
    dealt = jax.vmap(env.init)(addams_env.jax.keys_of(start.seeds()))

    def replay(state: Any, action: jax.Array) -> Any:
        return jax.vmap(env.step)(state, action), None

    def play_wrapped(state: Any, keys: jax.Array) -> Any:
        """Keys lead to other games, so this one plays each first legal action."""
        action = state.legal_action_mask.argmax(axis=1)
        return jax.vmap(auto_reset(plain.step, plain.init))(state, action, keys), None

    def scan(play: Any, given: jax.Array) -> Callable[[], Any]:
        return functools.partial(jax.jit(functools.partial(jax.lax.scan, play)), dealt, given)

    replayed = scan(replay, jax.numpy.asarray(actions))
    assert (replayed()[0].observation == step.observation).all()
    keys = jax.random.split(jax.random.key(0), actions.shape)
    return {
        "`batch`": in_batch,
        "`scan`, with `autoreset=True`": replayed,
        "`scan`, with Pgx's `auto_reset`": scan(play_wrapped, keys),
    }


def trainings(layers: tuple[int, ...]) -> Jobs:
    def training(env: Any, step: Any = None) -> Callable[[], Any]:
        step = step or auto_reset(env.step, env.init)
        train = jax.jit(lambda key: PPO["train"](env, step, key, _UPDATES, layers))
        return functools.partial(train, jax.random.key(0))

    hand = addams_env.game("card_game_hand", observation="compact")
    env = addams_env.jax.make(hand, autoreset=True)
    return {
        "Pgx's Connect Four (84 values), with Pgx's `auto_reset`": training(
            pgx.make("connect_four")
        ),
        "compact hand (110 values), with `autoreset=True`": training(env, env.step),
        "compact hand, with Pgx's `auto_reset`": training(addams_env.jax.make(hand)),
    }


def rates(jobs: Jobs, steps: int) -> dict[str, float]:
    def timed(job: Callable[[], Any], _: None) -> int:
        jax.block_until_ready(job())
        return steps

    def one_pass() -> dict[str, float]:
        return {label: rate(functools.partial(timed, job)) for label, job in jobs.items()}

    return best([one_pass() for _ in range(_PASSES)])


if __name__ == "__main__":
    trained = _UPDATES * PPO["STEPS"] * PPO["GAMES"]
    results = {
        f"steps/s of {_GAMES:,} games": {
            label: rates(scans(name), _STEPS * _GAMES) for label, name in _TABLES.items()
        },
        "steps/s of the PPO example": {
            "layers of {} and {}".format(*layers): rates(trainings(layers), trained)
            for layers in _LAYERS
        },
    }
    print(json.dumps(results))
