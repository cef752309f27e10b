"""Times the peers, in their own environment, and prints JSON. They play other games than ours."""

import importlib.metadata
import json
import os
from collections.abc import Iterator
from typing import Any

CORES = len(os.sched_getaffinity(0))
os.environ["XLA_FLAGS"] = f"--xla_force_host_platform_device_count={CORES}"

import envpool  # noqa: E402
import jax  # noqa: E402
import jax.numpy as jnp  # noqa: E402
import numpy as np  # noqa: E402
import pettingzoo  # noqa: E402
import pgx  # noqa: E402
import pyspiel  # noqa: E402

from benchmarks.speed.timing import aec_rate, rate  # noqa: E402

Row = dict[str, Any]
_PGX_SIZES = tuple(2**power for power in (12, 14, 16, 17, 18, 19, 20, 21))
_ENVPOOL_SIZES = (64, 1024, 4096)


def row(library: str, game: str, values: Any, rates: dict[str, float]) -> Row:
    return {
        "library": library,
        "version": importlib.metadata.version(library.lower().replace("openspiel", "open_spiel")),
        "game": game,
        "observation": int(np.prod(values)),
        "rates": rates,
    }


def pgx_rate(game: str, size: int, devices: int) -> float:
    """A finished game is swapped for a start made beforehand: far cheaper than Pgx's auto_reset."""
    env = pgx.make(game)
    mesh = jax.sharding.Mesh(np.array(jax.devices()[:devices]), ("games",))
    split = jax.sharding.NamedSharding(mesh, jax.sharding.PartitionSpec("games"))
    start = env.init(jax.random.key(0))

    def step_one(state: Any, action: Any) -> Any:
        after = env.step(state, action)
        fresh = start.replace(rewards=after.rewards)
        is_over = after.terminated | after.truncated
        return jax.tree.map(lambda new, old: jnp.where(is_over, new, old), fresh, after), is_over

    step = jax.jit(jax.vmap(step_one), out_shardings=split)
    state = jax.device_put(jax.vmap(env.init)(jax.random.split(jax.random.key(0), size)), split)
    rng = np.random.default_rng(0)

    def choose() -> Any:
        actions = choose_evenly(np.asarray(state.legal_action_mask), rng)
        return jax.block_until_ready(jax.device_put(actions, split))

    def advance(actions: Any) -> int:
        nonlocal state
        state, _ = jax.block_until_ready(step(state, actions))
        return size

    return rate(advance, choose)


def choose_evenly(masks: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return (rng.random(masks.shape, np.float32) + masks).argmax(axis=1).astype(np.int32)


def envpool_rate(task: str, size: int) -> tuple[float, Any]:
    env = envpool.make(task, env_type="gymnasium", num_envs=size, num_threads=CORES, seed=0)
    _, info = env.reset()
    rng = np.random.default_rng(0)

    def advance(actions: np.ndarray) -> int:
        nonlocal info
        *_, info = env.step(actions)
        return size

    shape = env.observation_space.shape
    return rate(advance, lambda: choose_evenly(info["legal_action_mask"], rng)), shape


def open_spiel_rate(game: Any) -> float:
    rng = np.random.default_rng(0)
    script = []
    for _ in range(50):
        state, moves = game.new_initial_state(), []
        while not state.is_terminal():
            moves.append((state.is_chance_node(), int(rng.choice(state.legal_actions()))))
            state.apply_action(moves[-1][1])
        script.append(moves)
    decisions = sum(not is_chance for moves in script for is_chance, _ in moves)

    def replay(_: None) -> int:
        for moves in script:
            state = game.new_initial_state()
            for is_chance, action in moves:
                if not is_chance:
                    state.observation_tensor()
                    state.legal_actions_mask()
                state.apply_action(action)
        return decisions

    return rate(replay)


def measure() -> Iterator[Row]:
    for name, env_id in (("tic-tac-toe", "tictactoe-v3"), ("Connect Four", "connect_four-v3")):
        env = pettingzoo.make("aec", f"classic/{env_id}")
        shape = env.observation_space(env.possible_agents[0])["observation"].shape
        yield row("PettingZoo", name, shape, {"one game": aec_rate(env)})
    for name, spiel_id in (("tic-tac-toe", "tic_tac_toe"), ("Leduc poker", "leduc_poker")):
        game = pyspiel.load_game(spiel_id)
        yield row(
            "OpenSpiel", name, game.observation_tensor_size(), {"one game": open_spiel_rate(game)}
        )
    for name, task in (("tic-tac-toe", "TicTacToe-v1"), ("Leduc poker", "LeducHoldem-v1")):
        timed = {f"{size:,} games": envpool_rate(task, size) for size in _ENVPOOL_SIZES}
        shape = next(iter(timed.values()))[1]
        yield row("EnvPool", name, shape, {key: value[0] for key, value in timed.items()})
    for name, pgx_id in (("tic-tac-toe", "tic_tac_toe"), ("Connect Four", "connect_four")):
        rates = {
            f"{size:,} games on {devices} of {CORES} devices": pgx_rate(pgx_id, size, devices)
            for size in _PGX_SIZES
            for devices in {1, CORES}
        }
        yield row("Pgx", name, pgx.make(pgx_id).observation_shape, rates)


if __name__ == "__main__":
    print(json.dumps({f"{peer['library']} {peer['game']}": peer for peer in measure()}))
