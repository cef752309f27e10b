"""How many independent games one arena game is worth, in each game. Prints a Markdown table.

python benchmarks/variance.py [NAME] [--against NAME] [--games N]
"""

import click
import numpy as np

import addams_env
from addams_agents import evaluate, load_policy

GAMES = (
    ("family_reunion", 2),
    ("family_reunion", 4),
    ("card_game_hand", 2),
    ("card_game_pickup", 2),
    ("card_game", 2),
)
NOISY = "noisy"
NOISE = 0.2  # the share of the noisy heuristic's decisions that are random


def noisy_heuristic(game):
    heuristic = load_policy("heuristic", game, threads=1)

    def policy(observations, masks, rng):
        choices = (p(observations, masks, rng) for p in (addams_env.random_policy, heuristic))
        return np.where(rng.random(len(masks)) < NOISE, *choices)

    return policy


@click.command()
@click.argument("name", default="champion")
@click.option("--against", default="heuristic", help=f"A NAME, or {NOISY} for a noisy heuristic.")
@click.option("--games", default=40_000)
def main(name, against, games):
    print("| game | players | plain | luck-adjusted | duplicate play | with luck subtracted |")
    print("|---|---|---|---|---|---|")
    for game_name, players in GAMES:
        game = addams_env.game(game_name, players=players)
        rival = noisy_heuristic(game) if against == NOISY else against
        full = evaluate(game, name, rival, games=games, adjust_luck=True, chunk_games=8192)
        plain = evaluate(game, name, rival, games=games, adjust_luck=False, chunk_games=8192)
        rates, ratios = ["", ""], ["", ""]
        for column, result in enumerate([plain, full] if full.luck_adjusted else [plain]):
            rates[column] = f"{result.win_rate:.2%} ± {100 * result.estimate.margin:.2f}"
            ratios[column] = f"{result.variance_ratio:.2f}" if result.variance_ratio else "no noise"
        print(f"| `{game_name}` | {players} | {' | '.join(rates + ratios)} |", flush=True)


if __name__ == "__main__":
    main()
