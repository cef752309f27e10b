"""Stable-Baselines3 against random play: `python sb3_ppo.py [maskable | plain | recurrent]`."""

import sys
from typing import Any

from sb3_contrib import MaskablePPO, RecurrentPPO
from stable_baselines3 import PPO

from addams_agents import evaluate
from addams_agents.sb3 import AddamsVecEnv

GAME = "card_game_hand"
SETTINGS: dict[str, Any] = {
    "n_steps": 32,
    "batch_size": 1024,
    "n_epochs": 2,
    "learning_rate": 2e-3,
    "gamma": 1.0,
    "gae_lambda": 0.85,
    "seed": 0,
    "device": "cpu",
}
SMALL_LSTM = {"lstm_hidden_size": 32, "net_arch": [], "enable_critic_lstm": False}


def maskable() -> Any:
    """It uses the masks, and an illegal move would raise."""
    return MaskablePPO("MlpPolicy", AddamsVecEnv(GAME, 512, seed=0), **SETTINGS).learn(400_000)


def plain() -> Any:
    """It knows no masks, so in training its illegal moves become random ones."""
    envs = AddamsVecEnv(GAME, 512, seed=0, on_illegal="random")
    return PPO("MlpPolicy", envs, **SETTINGS).learn(600_000)


def recurrent() -> Any:
    """It knows no masks either. Each seat's game has its own LSTM state."""
    envs = AddamsVecEnv(GAME, 256, seed=0, on_illegal="random")
    settings: dict[str, Any] = SETTINGS | {
        "n_steps": 16,
        "learning_rate": 5e-3,
        "policy_kwargs": SMALL_LSTM,
    }
    return RecurrentPPO("MlpLstmPolicy", envs, **settings).learn(320_000)


def main(algorithm: str = "maskable") -> None:
    model = {"maskable": maskable, "plain": plain, "recurrent": recurrent}[algorithm]()
    result = evaluate(GAME, model, "random", games=2000)
    print(f"wins {result.win_rate:.1%} of {result.games} games against random")


if __name__ == "__main__":
    main(*sys.argv[1:])
