"""Prints how the heuristic and each champion do, as a Markdown table."""

import addams_env
from addams_agents import evaluate

GAMES = 100_000
SEED = 20270101  # no training run has dealt these games
MATCHES = [("heuristic", "random"), ("champion", "random"), ("champion", "heuristic")]


def cell(name: str, players: int, policy: str, against: str) -> str:
    score = evaluate(
        name, policy, against, games=GAMES, seed=SEED, players=players, adjust_luck=False
    )
    truncated = f", {score.truncated / score.games:.1%} truncated" * (
        score.truncated > GAMES / 1000
    )
    return f"{100 * score.win_rate:.1f} ± {50 * (score.high - score.low):.1f}{truncated}"


def main() -> None:
    print("| game | players |", " | ".join(f"`{a}` against `{b}`" for a, b in MATCHES), "|")
    print("| --- " * (2 + len(MATCHES)) + "|")
    for name in addams_env.GAMES[1:]:
        for players in range(2, 7 if name == "family_reunion" else 5):
            cells = " | ".join(cell(name, players, *match) for match in MATCHES)
            print(f"| `{name}` | {players} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
