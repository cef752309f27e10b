"""sb3-contrib's RecurrentPPO, rated in a tournament. Each seat's game has its own LSTM state."""

from sb3_contrib import RecurrentPPO

from addams_agents import sb3_policy, tournament
from addams_agents.sb3 import AddamsVecEnv

GAME = "card_game_hand"
STEPS = 320_000


def main() -> None:
    # RecurrentPPO knows no masks, so in training its illegal moves become random ones.
    model = RecurrentPPO(
        "MlpLstmPolicy",
        AddamsVecEnv(GAME, 256, seed=0, on_illegal="random"),
        n_steps=16,
        batch_size=1024,
        n_epochs=2,
        learning_rate=5e-3,
        gamma=1.0,
        gae_lambda=0.85,
        policy_kwargs={"lstm_hidden_size": 32, "net_arch": [], "enable_critic_lstm": False},
        seed=0,
        device="cpu",
    )
    model.learn(STEPS)

    field = {"lstm": sb3_policy(model, GAME), "heuristic": "heuristic", "random": "random"}
    standings = tournament(GAME, field, games=2000)
    for name, rating in standings.ratings.items():
        print(f"{name}: rated {rating.value:.0f} ({rating.low:.0f} to {rating.high:.0f})")
    result = standings.matches["lstm"]["random"]
    print(f"wins {result.win_rate:.1%} of {result.games} games against random")


if __name__ == "__main__":
    main()
