"""MaskablePPO on named inputs, against a league of its own earlier snapshots."""

import tempfile
from pathlib import Path

from sb3_contrib import MaskablePPO

from addams_agents import evaluate, sb3_policy
from addams_agents.sb3 import AddamsVecEnv

GAME = "card_game_hand"
ROUNDS, STEPS_A_ROUND = 6, 80_000


def main(folder: Path) -> None:
    envs = AddamsVecEnv(GAME, 512, seed=0, flatten=False)  # a Dict of hand, pile, battle, ...
    model = MaskablePPO(
        "MultiInputPolicy",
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
    policy = sb3_policy(model, GAME)  # it plays by the model's newest weights
    snapshots: list[Path] = []
    for number in range(ROUNDS):
        envs.set_opponents(["random", *snapshots[-2:]])  # each deal draws one of them
        model.learn(STEPS_A_ROUND, reset_num_timesteps=False)
        snapshots.append(folder / f"round-{number}.onnx")
        policy.save(snapshots[-1])

    for name, opponent in ("random", "random"), ("its first snapshot", str(snapshots[0])):
        result = evaluate(GAME, policy, opponent, games=2000)
        print(f"wins {result.win_rate:.1%} of {result.games} games against {name}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
