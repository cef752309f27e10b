"""Times the peers, in their own environment, and prints JSON. They play other games than ours.

Given its earlier output on stdin, it times only the settings that were best there.
"""

import functools
import importlib.metadata
import itertools
import json
import os
import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

CORES = len(os.sched_getaffinity(0))
os.environ["XLA_FLAGS"] = f"--xla_force_host_platform_device_count={CORES}"

import envpool  # noqa: E402
import jax  # noqa: E402
import jax.numpy as jnp  # noqa: E402
import numpy as np  # noqa: E402
import pettingzoo  # noqa: E402
import pgx  # noqa: E402
import pyspiel  # noqa: E402
from open_spiel.python.observation import make_observation  # noqa: E402

from benchmarks.speed import network  # noqa: E402
from benchmarks.speed.timing import aec_rate, rate  # noqa: E402

Settings = dict[str, Callable[[], float]]
_KINDS = "alone", "with_network", "compiled"
_SETTINGS_KEPT = 3
_ENVPOOL_SIZES = (64, 1024, 4096)
_PYTHON_SIZES = (32, 256)  # of a list of single games, for the network
_PETTINGZOO = {"tic-tac-toe": "tictactoe-v3", "Connect Four": "connect_four-v3"}
_ENVPOOL = {"tic-tac-toe": "TicTacToe-v1", "Leduc poker": "LeducHoldem-v1"}
_OPEN_SPIEL = {
    "tic-tac-toe": "tic_tac_toe",
    "Leduc poker": "leduc_poker",
    "backgammon": "backgammon",
}
_PGX = {  # with the powers of two to try as batch sizes
    "tic-tac-toe": ("tic_tac_toe", (12, 14, 16, 17, 18, 19, 20, 21)),
    "Connect Four": ("connect_four", (12, 14, 16, 17, 18, 19)),
    "Leduc poker": ("leduc_holdem", (12, 14, 16, 18, 19, 20)),
    "backgammon": ("backgammon", (8, 10, 12, 14)),
}
_PGX_WITH_DICE = ("backgammon",)  # whose every step needs a key


class Peer(NamedTuple):
    library: str
    game: str
    observation_shape: Any
    alone: Settings
    with_network: Settings
    compiled: Settings | None = None  # with the network in the library's own compiled code


def pgx_rate(game: str, size: int, devices: int, kind: str) -> float:
    """A finished game is swapped for a start made beforehand: far cheaper than Pgx's auto_reset."""
    env, rng = pgx.make(game), np.random.default_rng(0)
    mesh = jax.sharding.Mesh(np.array(jax.devices()[:devices]), ("games",))
    split = jax.sharding.NamedSharding(mesh, jax.sharding.PartitionSpec("games"))
    start = env.init(jax.random.key(0))
    chooser = network.Network(
        start.observation.size, env.num_actions, 1 if kind == "alone" else size
    )

    def step_one(state: Any, action: Any, key: Any) -> Any:
        after = env.step(state, action, key)
        fresh = start.replace(rewards=after.rewards)
        is_over = after.terminated | after.truncated
        return jax.tree.map(lambda new, old: jnp.where(is_over, new, old), fresh, after), is_over

    @functools.partial(jax.jit, out_shardings=split)
    def step(state: Any, given: Any, keys: Any) -> Any:
        if kind == "compiled":
            given = chooser.choose(state.observation, state.legal_action_mask, given, jnp)
        return jax.vmap(step_one)(state, given, keys)

    def new_keys() -> Any:
        return jax.random.wrap_key_data(rng.integers(2**32, size=(size, 2), dtype=np.uint32))

    def prepare() -> Any:
        given = chooser.noise() if kind == "compiled" else None
        if kind == "alone":
            given = choose_evenly(np.asarray(state.legal_action_mask), rng)
        keys = new_keys() if game in _PGX_WITH_DICE else None
        return jax.block_until_ready(jax.device_put((given, keys), split))

    def advance(prepared: Any) -> int:
        nonlocal state
        given, keys = prepared
        if kind == "with_network":
            actions = chooser(state.observation, state.legal_action_mask).astype(np.int32)
            given = jax.device_put(actions, split)
        state, _ = jax.block_until_ready(step(state, given, keys))
        return size

    state = jax.device_put(jax.jit(jax.vmap(env.init))(new_keys()), split)
    return rate(advance, prepare)


def choose_evenly(masks: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return (rng.random(masks.shape, np.float32) + masks).argmax(axis=1).astype(np.int32)


def envpool_rate(task: str, size: int, with_network: bool) -> float:
    env = envpool.make(task, env_type="gymnasium", num_envs=size, num_threads=CORES, seed=0)
    (seen, info), rng = env.reset(), np.random.default_rng(0)
    chooser = network.Network(seen[0].size, env.action_space.n, size)

    def in_view() -> tuple[np.ndarray, np.ndarray]:
        """EnvPool gives every seat's observation, game by game."""
        seats = len(seen) // size
        return seen[seats * np.arange(size) + info["current_player"]], info["legal_action_mask"]

    def advance(actions: np.ndarray | None) -> int:
        nonlocal seen, info
        seen, *_, info = env.step(chooser(*in_view()) if actions is None else actions)
        return size

    if with_network:
        return rate(advance)
    return rate(advance, lambda: choose_evenly(info["legal_action_mask"], rng))


def open_spiel_rate(game: Any, in_place: bool) -> float:
    """In place, an observer overwrites its own array, and a list of actions stands for the mask."""
    rng, observer = np.random.default_rng(0), make_observation(game)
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

    def replay_in_place(_: None) -> int:
        for moves in script:
            state = game.new_initial_state()
            for is_chance, action in moves:
                if not is_chance:
                    observer.set_from(state, state.current_player())
                    state.legal_actions()
                state.apply_action(action)
        return decisions

    return rate(replay_in_place if in_place else replay)


def open_spiel_network_rate(game: Any, size: int) -> float:
    """Its chance outcomes are drawn evenly, which is quicker than by their probabilities."""
    chooser = network.Network(game.observation_tensor_size(), game.num_distinct_actions(), size)
    draws = itertools.cycle(np.random.default_rng(0).random(10_007).tolist())

    def to_decision(state: Any) -> Any:
        state = game.new_initial_state() if state.is_terminal() else state
        while state.is_chance_node():
            outcomes = state.legal_actions()
            state.apply_action(outcomes[int(next(draws) * len(outcomes))])
        return state

    def advance(_: None) -> int:
        masks = np.zeros((size, game.num_distinct_actions()), np.bool_)
        for place, state in enumerate(states):
            observer.set_from(state, state.current_player())
            seen[place], masks[place][state.legal_actions()] = observer.tensor, True
        for place, action in enumerate(chooser(seen, masks).tolist()):
            states[place].apply_action(action)
            states[place] = to_decision(states[place])
        return size

    observer, seen = make_observation(game), np.empty((size, game.observation_tensor_size()), "f4")
    states = [to_decision(game.new_initial_state()) for _ in range(size)]
    return rate(advance)


def pettingzoo_network_rate(env_id: str, size: int) -> float:
    def advance(_: None) -> int:
        seen = [env.last()[0] for env in envs]
        actions = chooser(*([view[key] for view in seen] for key in ("observation", "action_mask")))
        for env, action in zip(envs, actions.tolist(), strict=True):
            env.step(action)
            if any(env.terminations.values()):
                env.reset()
        return size

    envs = [pettingzoo.make("aec", env_id) for _ in range(size)]
    for env in envs:
        env.reset()
    first = envs[0].last()[0]
    chooser = network.Network(first["observation"].size, len(first["action_mask"]), size)
    return rate(advance)


def by_size(timed: Callable[..., float], game: Any, sizes: Any, *more: Any) -> Settings:
    return {f"{size:,} games": functools.partial(timed, game, size, *more) for size in sizes}


def pgx_settings(game: str, sizes: Any, kind: str) -> Settings:
    return {
        f"{games} on {devices} of {CORES} devices": timed
        for devices in {1, CORES}
        for games, timed in by_size(pgx_rate, game, sizes, devices, kind).items()
    }


def peers() -> Iterator[Peer]:
    for name, short_id in _PETTINGZOO.items():
        env = pettingzoo.make("aec", env_id := f"classic/{short_id}")
        shape = env.observation_space(env.possible_agents[0])["observation"].shape
        alone = {"one game": functools.partial(aec_rate, env)}
        chosen = by_size(pettingzoo_network_rate, env_id, _PYTHON_SIZES)
        yield Peer("PettingZoo", name, shape, alone, chosen)
    for name, spiel_id in _OPEN_SPIEL.items():
        game = pyspiel.load_game(spiel_id)
        alone = {
            "one game": functools.partial(open_spiel_rate, game, in_place=False),
            "one game, in place": functools.partial(open_spiel_rate, game, in_place=True),
        }
        chosen = by_size(open_spiel_network_rate, game, _PYTHON_SIZES)
        yield Peer("OpenSpiel", name, game.observation_tensor_size(), alone, chosen)
    for name, task in _ENVPOOL.items():
        both = (by_size(envpool_rate, task, _ENVPOOL_SIZES, chosen) for chosen in (False, True))
        yield Peer("EnvPool", name, envpool.make_spec(task).observation_space.shape, *both)
    for name, (pgx_id, powers) in _PGX.items():
        sizes = [2**power for power in powers]
        smaller = sorted({*network.SIZES, *sizes[:4]})
        settings = {
            kind: pgx_settings(pgx_id, sizes if kind == "alone" else smaller, kind)
            for kind in _KINDS
        }
        yield Peer("Pgx", name, pgx.make(pgx_id).observation_shape, **settings)


def measure(peer: Peer, earlier: dict[str, Any] | None) -> dict[str, Any]:
    def rates(kind: str) -> dict[str, float]:
        settings = getattr(peer, kind)
        if earlier is None:
            return {name: timed() for name, timed in settings.items()}
        best = sorted(settings, key=earlier[kind].get, reverse=True)[:_SETTINGS_KEPT]
        return earlier[kind] | {name: settings[name]() for name in best}

    package = peer.library.lower().replace("openspiel", "open_spiel")
    return {
        "library": peer.library,
        "version": importlib.metadata.version(package),
        "game": peer.game,
        "observation": int(np.prod(peer.observation_shape)),
        **{kind: rates(kind) for kind in _KINDS if getattr(peer, kind)},
    }


if __name__ == "__main__":
    before, named = json.load(sys.stdin), {f"{p.library} {p.game}": p for p in peers()}
    print(json.dumps({name: measure(peer, before.get(name)) for name, peer in named.items()}))
