"""Times each of our interfaces. Every rate counts the decisions of all seats."""

import functools
from typing import Any

import gymnasium
import numpy as np

import addams_env
from addams_agents import evaluate, load_policy
from addams_agents.sb3 import AddamsVecEnv
from addams_env import Game, random_policy
from addams_env.adapters.learner import LearnerBatch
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


def champion(game: Game, size: int = 4096) -> float:
    """A batch in which `champion-v1` chooses every action, on the clock."""
    games, policy = under_way(game, size), load_policy("champion-v1", game)
    step = games.current()

    def advance(_: None) -> int:
        nonlocal step
        step = games.step(policy(step.observation, step.action_mask, _RNG))
        return size

    return rate(advance)


def under_way(game: Game, size: int, threads: int | None = None) -> addams_env.Batch:
    games = addams_env.batch(game, size, seed=0, threads=threads)
    step = games.reset()
    for _ in range(_WARM_UP_DECISIONS):
        step = games.step(random_policy(step.observation, step.action_mask, _RNG), observe=False)
    return games


def aec(game: Game) -> float:
    return aec_rate(addams_env.env(game))


def table(game: Game) -> float:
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

    return rate(replay)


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


def clone(game: Game, size: int) -> float:
    """Games copied a second. A single game is an AEC environment."""
    source: Any = addams_env.env(game) if size == 1 else under_way(game, size)
    if size == 1:
        source.reset()
    return rate(lambda _: source.clone() and size)


def evaluation(game: Game) -> float:
    """Games a second of `heuristic` against `random`, by plain duplicate play."""
    games = 12_000 if game.name == "family_reunion" else 2_400
    return rate(
        lambda _: evaluate(game, "heuristic", "random", games=games, adjust_luck=False).games
    )


def search(game: Game) -> float:
    """Real choices a second, asked one at a time, in games that `search-v1` plays."""
    policy, env = load_policy("search-v1", game), addams_env.Table(game)

    def next_choice() -> tuple[np.ndarray, np.ndarray]:
        while True:
            if not env.is_playing:
                env.reset(int(_RNG.integers(2**32)))
            observation, mask = env.observe(env.player)
            if mask.sum() > 1:
                return observation[None], mask[None]
            env.step(env.random_action())

    def decide(seen: tuple[np.ndarray, np.ndarray]) -> int:
        env.step(policy(*seen, _RNG)[0])
        return 1

    return rate(decide, next_choice)


def _pick(mask: np.ndarray) -> int:
    return int(_RNG.choice(mask.nonzero()[0]))
