"""Stable-Baselines3's plain PPO. It knows no masks, so its illegal moves become random ones."""

import numpy as np
from stable_baselines3 import PPO

from addams_agents import evaluate
from addams_agents.sb3 import AddamsVecEnv
from addams_env import random_policy

GAME = "card_game_hand"


def main() -> None:
    envs = AddamsVecEnv(GAME, 512, seed=0, on_illegal="random")
    model = PPO(
        "MlpPolicy",
        envs,
        n_steps=32,
        batch_size=1024,
        n_epochs=2,
        learning_rate=2e-3,
        gamma=1.0,
        gae_lambda=0.85,
        seed=0,
        device="cpu",
    )
    model.learn(600_000)

    def policy(observations: np.ndarray, masks: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """As in training: the network's action if that is legal, or else a random one."""
        actions = model.predict(observations)[0]
        is_legal = masks[np.arange(len(actions)), actions]
        return np.where(is_legal, actions, random_policy(observations, masks, rng))

    result = evaluate(GAME, policy, "random", games=2000)
    print(f"wins {result.win_rate:.1%} of {result.games} games against random")


if __name__ == "__main__":
    main()
