"""Potential-based reward shaping, with a potential read from the observation's named fields.

Each step also earns gamma * potential(next) - potential(now). Over a game these add up to a
number that the deal fixes, so the best policy stays the same (Ng, Harada and Russell, 1999).
"""

import numpy as np
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn, VecEnvWrapper

from addams_agents import evaluate
from addams_agents.sb3 import AddamsVecEnv

GAME = "card_game_hand"
GAMMA = 1.0  # the learner's discount and the shaping's must be the same
DECK = 39


class CardLeadShaping(VecEnvWrapper):
    def __init__(self, envs: AddamsVecEnv) -> None:
        super().__init__(envs)
        self.layout = envs.game.observation_layout
        self.before = np.zeros(envs.num_envs)

    def potential(self, observations: np.ndarray) -> np.ndarray:
        """The learner's lead over the best opponent, as a share of the deck."""
        read = self.layout.read
        cards = read(observations, "pile_size") + read(observations, "hand_size")
        return (cards[..., 0] - cards[..., 1:].max(axis=-1)) / DECK  # the viewer comes first

    def reset(self) -> np.ndarray:
        observations = np.asarray(self.venv.reset())
        self.before = self.potential(observations)
        return observations

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, dones, infos = self.venv.step_wait()
        now = self.potential(np.asarray(observations))
        after = np.where(dones, 0.0, now)  # a finished game's row already shows the next deal
        for game in np.flatnonzero(dones):
            if infos[game]["TimeLimit.truncated"]:  # the learner bootstraps from this view
                after[game] = self.potential(infos[game]["terminal_observation"])
        shaped = rewards + GAMMA * after - self.before
        self.before = now
        return observations, shaped.astype(np.float32), dones, infos


def main() -> None:
    envs = CardLeadShaping(AddamsVecEnv(GAME, 512, seed=0))
    model = MaskablePPO(
        "MlpPolicy",
        envs,
        n_steps=32,
        batch_size=1024,
        n_epochs=2,
        learning_rate=2e-3,
        gamma=GAMMA,
        gae_lambda=0.85,
        seed=0,
        device="cpu",
    )
    model.learn(400_000)

    result = evaluate(GAME, model, "random", games=2000)
    print(f"wins {result.win_rate:.1%} of {result.games} games against random")


if __name__ == "__main__":
    main()
