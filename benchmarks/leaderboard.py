"""Plays the shipped policies against each other and writes docs/leaderboard.md."""

import dataclasses
import os
import platform
from pathlib import Path

import addams_env
from addams_agents import tournament
from addams_agents.arena import listings, wording
from addams_env.files import atomic_write

PAGE = Path(__file__).parents[1] / "docs" / "leaderboard.md"
QUICK = ("random", "heuristic", "champion")
SEARCH = "search"
QUICK_GAMES = 20_000
# Each game, its players, and the games in a match that search can afford.
SECTIONS = (
    ("family_reunion", 2, 1000),
    ("family_reunion", 4, 280),
    ("card_game_hand", 2, 240),
    ("card_game_pickup", 2, 600),
)
INTRODUCTION = f"""# Leaderboard

The shipped policies against each other. `make leaderboard` plays the matches and writes this page;
[the arena](arena.md) explains the method. `card_game` is left out, since it offers no choices.

Ratings, and win rates that involve `search`, come from one tournament of all the policies. The
other win rates come from matches of {QUICK_GAMES:,} games. Times are of batched decisions on one
core of a {os.cpu_count()}-core {platform.machine()} machine.
"""


def markdown(listing):
    lines = [listing.header, ["---"] * len(listing.header), *listing.rows]
    return f"{listing.note}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)


def section(name, players, games):
    game = addams_env.game(name, players=players)
    everyone = tournament(game, [*QUICK, SEARCH], games=games)
    closer = tournament(game, QUICK, games=QUICK_GAMES)
    shown = dataclasses.replace(
        everyone,
        win_matrix={
            a: row | closer.win_matrix.get(a, {}) for a, row in everyone.win_matrix.items()
        },
        seconds_per_decision=everyone.seconds_per_decision | closer.seconds_per_decision,
    )
    digests = ", ".join(f"{p['source']} `{p['digest']}`" for p in everyone.policies.values())
    return [
        f"## `{name}`, {players} players\n",
        markdown(listings.ratings(shown)),
        markdown(listings.win_matrix(shown)),
        f"Truncated games: {everyone.truncated + closer.truncated:,}. Policies: {digests}. "
        f"Settings: `{wording.settings_line(everyone.settings)}`.\n",
    ]


def main():
    parts = [INTRODUCTION]
    for name, players, games in SECTIONS:
        print(f"{name}, {players} players", flush=True)
        parts += section(name, players, games)
    with atomic_write(PAGE, replace=True) as scratch:
        scratch.write_text("\n".join(parts), encoding="utf-8")


if __name__ == "__main__":
    main()
