"""Plays every game through one framework's PettingZoo wrappers, in that framework's environment."""

import sys

import numpy as np

import addams_env

PLAYERS = 3  # so that a card player goes out before the game ends
rng = np.random.default_rng(0)


def pick(mask):
    return int(rng.choice(np.flatnonzero(mask)))


def rllib(game):
    from ray.rllib.env.wrappers.pettingzoo_env import ParallelPettingZooEnv, PettingZooEnv

    aec, parallel = addams_env.env(game), addams_env.parallel_env(game)
    for env, wrapped in (aec, PettingZooEnv(aec)), (parallel, ParallelPettingZooEnv(parallel)):
        seen, _ = wrapped.reset(seed=0)
        totals, ended = np.zeros(PLAYERS), {"__all__": False}
        while not ended["__all__"]:
            actions = {agent: pick(view["action_mask"]) for agent, view in seen.items()}
            seen, rewards, ended, _, _ = wrapped.step(actions)
            totals += [rewards.get(agent, 0) for agent in env.possible_agents]
        yield env, totals


def torchrl(game):
    from torchrl.envs import PettingZooWrapper, check_env_specs

    for env in addams_env.env(game), addams_env.parallel_env(game):
        groups = {agent: [agent] for agent in env.possible_agents}
        wrapped = PettingZooWrapper(env, group_map=groups, use_mask=True, return_state=True, seed=0)
        check_env_specs(wrapped)
        rollout = wrapped.rollout(100_000)
        yield env, [rollout["next", agent, "reward"].sum().item() for agent in groups]


def tianshou(game):
    from tianshou.env import PettingZooEnv

    env = addams_env.env(game)
    wrapped = PettingZooEnv(env)
    seen, _ = wrapped.reset(seed=0)
    totals, ended = np.zeros(PLAYERS), False
    while not ended:
        seen, rewards, ended, _, _ = wrapped.step(pick(seen["mask"]))
        totals += rewards
    yield env, totals


if __name__ == "__main__":
    play = {"rllib": rllib, "torchrl": torchrl, "tianshou": tianshou}[sys.argv[1]]
    for name in addams_env.GAMES:
        for env, totals in play(addams_env.game(name, players=PLAYERS)):
            expected = [1 if seat == env.table.winner else -0.5 for seat in range(PLAYERS)]
            assert list(totals) == expected, (name, env, totals)
