"""Times each of our interfaces. Every rate counts the decisions of all seats."""

import functools
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np

import addams_env
from addams_agents import load_policy
from addams_agents.policies.network import Network as CompiledNetwork
from addams_agents.sb3 import AddamsVecEnv
from addams_env import Game, random_policy
from addams_env.adapters.learner import LearnerBatch
from benchmarks.speed.network import Network
from benchmarks.speed.timing import aec_rate, rate

_RNG = np.random.default_rng(0)
_SCRIPTED_GAMES = 40
_WARM_UP_DECISIONS = 120  # so that games are at every stage, and ending, before the clock starts


def batch(game: Game, size: int, threads: int | None = None) -> float:
    games = under_way(game, size, threads)
    step = games.current()

    def choose() -> np.ndarray:
        return random_policy(step.observation, step.action_mask, _RNG)

    def advance(actions: np.ndarray) -> int:
        nonlocal step
        step = games.step(actions)
        return size

    return rate(advance, choose)


def with_policy(game: Game, size: int, policy: Callable[..., np.ndarray]) -> float:
    """A batch in which `policy(observations, masks)` chooses every action, on the clock."""
    games = under_way(game, size)
    step = games.current()

    def advance(_: None) -> int:
        nonlocal step
        step = games.step(policy(step.observation, step.action_mask))
        return size

    return rate(advance)


def with_network(game: Game, size: int) -> float:
    chooser = Network(game.observation_layout.size, len(game.action_names), size)
    return with_policy(game, size, chooser)


def with_compiled_network(game: Game, size: int) -> float:
    """The same weights, run as those of `addams train` are."""
    given = Network(game.observation_layout.size, len(game.action_names), size)
    tensors = {}
    for name, weights in (("trunk.0", given.first), ("head", given.second)):
        tensors |= {f"{name}.weight": weights.T, f"{name}.bias": np.zeros(weights.shape[1])}
    policy = CompiledNetwork(game, "observation", tensors)
    return with_policy(game, size, lambda seen, masks: policy(seen, masks, _RNG))


def with_champion(game: Game, size: int) -> float:
    champion = load_policy("champion-v1", game)
    return with_policy(game, size, lambda seen, masks: champion(seen, masks, _RNG))


def under_way(game: Game, size: int, threads: int | None = None) -> addams_env.Batch:
    games = addams_env.batch(game, size, seed=0, threads=threads)
    step = games.reset()
    for _ in range(_WARM_UP_DECISIONS):
        step = games.step(random_policy(step.observation, step.action_mask, _RNG), observe=False)
    return games


def aec(game: Game) -> float:
    return aec_rate(addams_env.env(game))


def table(game: Game, in_place: bool) -> float:
    """One game with no adapter: the observation and mask of the seat to act, and its move."""
    table, script = addams_env.Table(game), []
    for seed in range(_SCRIPTED_GAMES):
        table.reset(seed)
        while table.is_playing:
            table.step(table.random_action())
        script.append(table.actions)

    def replay(_: None) -> int:
        for seed, actions in enumerate(script):
            table.reset(seed)
            for action in actions:
                table.observe(table.player)
                table.step(action)
        return sum(map(len, script))

    # A loop of its own, so that each call's method lookup is on the clock, as OpenSpiel's is.
    def replay_in_place(_: None) -> int:
        for seed, actions in enumerate(script):
            table.reset(seed)
            for action in actions:
                table.observe_in_place(table.player)
                table.step(action)
        return sum(map(len, script))

    return rate(replay_in_place if in_place else replay)


def parallel(game: Game) -> float:
    """Only the seats asked send an action. Every seat's observation comes back."""
    env = addams_env.parallel_env(game)
    script = []
    for seed in range(_SCRIPTED_GAMES):
        seen, moves = env.reset(seed=seed)[0], []
        while env.agents:
            masks = {agent: view["action_mask"] for agent, view in seen.items()}
            moves.append({agent: _pick(mask) for agent, mask in masks.items() if not mask[0]})
            seen = env.step(moves[-1])[0]
        script.append(moves)
    decisions = sum(len(actions) for moves in script for actions in moves)

    def replay(_: None) -> int:
        for seed, moves in enumerate(script):
            env.reset(seed=seed)
            for actions in moves:
                env.step(actions)
        return decisions

    return rate(replay)


def gym(game: Game) -> float:
    env: Any = gymnasium.make(f"addams/{game.name}-v0", players=game.players)
    script, decisions = [], 0
    for number in range(_SCRIPTED_GAMES):
        info, actions = env.reset(seed=None if number else 0)[1], []
        while env.unwrapped.table.is_playing:
            actions.append(_pick(info["action_mask"]))
            info = env.step(actions[-1])[-1]
        script.append(actions)
        decisions += len(env.unwrapped.table.actions)

    def replay(_: None) -> int:
        for number, actions in enumerate(script):
            env.reset(seed=None if number else 0)
            for action in actions:
                env.step(action)
        return decisions

    return rate(replay)


def vector(game: Game, size: int) -> float:
    env: Any = gymnasium.make_vec(
        f"addams/{game.name}-v0", size, players=game.players, dtype="int8"
    )
    env.reset(seed=0)
    return _learner_rate(game, env)


def sb3(game: Game, size: int) -> float:
    env = AddamsVecEnv(game, size, seed=0, dtype="int8")
    env.reset()
    return _learner_rate(game, env)


def _learner_rate(game: Game, env: Any) -> float:
    def choose() -> np.ndarray:
        masks = env.action_masks()
        return random_policy(masks, masks, _RNG)

    def advance(actions: np.ndarray) -> int:
        env.step(actions)
        return int(np.count_nonzero(actions))  # a row that only waits for its next deal is no step

    for _ in range(_WARM_UP_DECISIONS // game.players):
        env.step(choose())
    return rate(advance, choose) * _decisions_per_learner_step(game)


@functools.cache
def _decisions_per_learner_step(game: Game) -> float:
    """Found off the clock, with a random opponent that counts its decisions."""
    rows, size, steps = [], 256, 300

    def counting(observations: np.ndarray, masks: np.ndarray, rng: Any) -> np.ndarray:
        rows.append(len(masks))
        return random_policy(observations, masks, rng)

    learners = LearnerBatch(game, size, opponents=counting, dtype="int8")
    seen: Any = learners.reset(0)
    for _ in range(steps):
        seen = learners.step(random_policy(seen.observation, seen.action_mask, _RNG))
    return 1 + sum(rows) / (size * steps)


def _pick(mask: np.ndarray) -> int:
    return int(_RNG.choice(mask.nonzero()[0]))
