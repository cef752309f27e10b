"""How many independent games one arena game is worth, in each game. Prints a Markdown table.

python benchmarks/variance.py [NAME] [--against NAME] [--games N]
"""

import click

import addams_env
from addams_agents import evaluate

GAMES = (
    ("family_reunion", 2),
    ("family_reunion", 4),
    ("card_game_hand", 2),
    ("card_game_pickup", 2),
    ("card_game", 2),
)


@click.command()
@click.argument("name", default="champion-v1")
@click.option("--against", default="heuristic")
@click.option("--games", default=20_000)
def main(name, against, games):
    print("| game | players | duplicate play | with luck subtracted |")
    print("|---|---|---|---|")
    for game_name, players in GAMES:
        game = addams_env.game(game_name, players=players)
        full = evaluate(game, name, against, games=games, adjust_luck=True, chunk_games=8192)
        plain = evaluate(game, name, against, games=games, adjust_luck=False, chunk_games=8192)
        ratios = ["", ""]
        for column, result in enumerate([plain, full] if full.luck_adjusted else [plain]):
            ratios[column] = f"{result.variance_ratio:.2f}" if result.variance_ratio else "no noise"
        print(f"| `{game_name}` | {players} | {' | '.join(ratios)} |", flush=True)


if __name__ == "__main__":
    main()
