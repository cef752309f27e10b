"""A stored game of each kind, so that any change of behaviour shows as a diff.

`make playthroughs` writes them again. If a seed now plays out differently, raise
the game's `version` too.
"""

import hashlib
from pathlib import Path

import pytest
from play import random_positions

import addams_env
from addams_env.support.files import atomic_write

FOLDER = Path(__file__).with_name("playthroughs")
# (players, seed): games short enough to read.
SETTINGS = {
    "card_game": (3, 4),
    "card_game_pickup": (4, 56),
    "card_game_hand": (2, 35),
    "family_reunion": (4, 52),
}


def playthrough(name):
    players, seed = SETTINGS[name]
    game = addams_env.game(name, players=players)
    lines = [f"{game!r}, seed {seed}, random play"]
    lines += ["In brackets: a digest of the state and of every seat's observation and mask.", ""]
    for table in random_positions(game, seed):
        if table.actions:
            lines[-1] += f" {game.action_names[table.actions[-1]]}"
        lines += [f"    {game.describe_event(event)}" for event in table.events]
        if not (table.actions and table.is_playing):
            lines += ["", str(table.view(None)), ""]
        arrays = *table.observe_all()[:2], table.as_batch().state()
        digest = hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()[:8]
        asked = f"player_{table.player}:" if table.is_playing else f"rewards {table.rewards()}"
        lines.append(f"[{digest}] {asked}")
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize("name", addams_env.GAMES)
def test_the_stored_game_plays_out_the_same(name):
    stored = (FOLDER / f"{name}.txt").read_text(encoding="utf-8")
    assert playthrough(name).splitlines() == stored.splitlines(), "if meant: make playthroughs"


if __name__ == "__main__":
    for game_name in addams_env.GAMES:
        with atomic_write(FOLDER / f"{game_name}.txt", replace=True) as scratch:
            scratch.write_text(playthrough(game_name), encoding="utf-8")
