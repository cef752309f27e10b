"""Stable-Baselines3's plain PPO. It knows no masks, so in training illegal moves become random."""

from stable_baselines3 import PPO

from addams_agents import evaluate, sb3_policy
from addams_agents.sb3 import AddamsVecEnv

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

    result = evaluate(GAME, sb3_policy(model, GAME), "random", games=2000)
    print(f"wins {result.win_rate:.1%} of {result.games} games against random")


if __name__ == "__main__":
    main()
