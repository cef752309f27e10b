"""A batched tree search, with a torch network that judges its leaves.

Each decision is searched in several sampled worlds, so the search never sees a hidden card. All the
trees grow together, and their nodes are rows of one batch. The opponent is taken to play at random.
"""

import functools

import numpy as np
import torch
from torch import nn

import addams_env
from addams_agents import evaluate
from addams_env.transitions import TransitionCollector

GAME = addams_env.game("card_game_hand")
WORLDS, SIMULATIONS, EXPLORATION = 16, 6, 0.1
NO_NODE = -1


def train_value(updates: int = 1500) -> nn.Module:
    """The reward to expect in random play, learned by temporal differences."""
    network = nn.Sequential(
        nn.Linear(GAME.observation_layout.size, 32), nn.ReLU(), nn.Linear(32, 1)
    )
    optimizer, rng = torch.optim.Adam(network.parameters(), 1e-3), np.random.default_rng(0)
    collector = TransitionCollector(addams_env.batch(GAME, 1024, seed=0))
    step = collector.reset()
    for _ in range(updates):
        step, closed = collector.step(addams_env.random_policy(*step[:2], rng))
        if len(closed.reward):
            target = closed.reward + ~closed.terminated * values_of(
                network, closed.next_observation
            )
            guess = network(torch.as_tensor(closed.observation).float())[:, 0]
            optimizer.zero_grad()
            nn.functional.mse_loss(guess, torch.as_tensor(target)).backward()
            optimizer.step()
    return network


@torch.no_grad()
def values_of(network: nn.Module, observations: np.ndarray) -> np.ndarray:
    return network(torch.as_tensor(observations).float())[:, 0].numpy()


def search(
    network: nn.Module, observations: np.ndarray, masks: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """In each world, the searcher sits in seat 0. Tree t has its root in row t of the pool."""
    roots = addams_env.batch(GAME, 1).sample_state(observations.repeat(WORLDS, axis=0), rng)
    trees = np.arange(len(roots))
    pool = roots.clone(games=np.tile(trees, 1 + SIMULATIONS))
    legal = np.tile(masks.repeat(WORLDS, axis=0), (1 + SIMULATIONS, 1))  # nodes x actions
    children, visits, totals = np.full(legal.shape, NO_NODE), *np.zeros((2, *legal.shape))
    values, is_over = np.zeros(len(pool)), np.zeros(len(pool), bool)

    for simulation in range(1, 1 + SIMULATIONS):
        # Walk down each tree by UCB, to an action that hasn't been tried.
        parents, actions, walking, path = trees.copy(), np.zeros_like(trees), trees, []
        while len(walking):
            nodes = parents[walking]
            tries = visits[nodes].clip(1)
            bonus = EXPLORATION * np.sqrt(np.log1p(tries.sum(axis=1, keepdims=True)) / tries)
            bound = np.where(visits[nodes] > 0, totals[nodes] / tries + bonus, np.inf)
            actions[walking] = np.where(legal[nodes], bound, -np.inf).argmax(axis=1)
            path.append((walking, nodes, actions[walking]))
            below = children[nodes, actions[walking]]
            walking = walking[below != NO_NODE]
            parents[walking] = below[below != NO_NODE]

        # Play it and the opponent's replies, and keep the new positions in the pool.
        leaves, new = pool.clone(games=parents), simulation * len(trees) + trees
        step = leaves.step(actions, until=0)
        pool.restore(leaves, games=new)
        children[parents, actions], legal[new] = new, step.action_mask
        is_over[new] = step.terminated | step.truncated
        rewards = np.where(is_over[parents], values[parents], step.rewards[:, 0])
        values[new] = np.where(is_over[new], rewards, values_of(network, step.observation))

        for walkers, nodes, taken in path:
            visits[nodes, taken] += 1
            totals[nodes, taken] += values[new[walkers]]

    means = (totals[trees] / visits[trees].clip(1)).reshape(len(masks), WORLDS, -1).mean(axis=1)
    return np.where(masks, means, -np.inf).argmax(axis=1)


def main() -> None:
    torch.manual_seed(0)
    result = evaluate(GAME, functools.partial(search, train_value()), "random", games=200)
    print(f"wins {result.win_rate:.1%} of {result.games} games against random")


if __name__ == "__main__":
    main()
