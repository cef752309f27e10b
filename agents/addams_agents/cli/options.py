"""Options that several commands share."""

import functools
from collections.abc import Callable
from typing import Any

import click

_GAME_OPTIONS = {
    "players": (int, "Seats at the table. Default: 2 for cards, 4 for family_reunion."),
    "max_cycles": (int, "Duels or spins before a game is truncated. Default: 2000."),
    "pickup": (str, "card_game and card_game_hand: random, winner_first or loser_first."),
    "hand_size": (int, "card_game_hand: 1 to 6. Default: 3."),
    "edition": (click.Path(dir_okay=False), "family_reunion: an edition's TOML file."),
}


def game_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the games' own options. The command gets those that were given as the dict `options`."""

    @functools.wraps(command)
    def gathered(**arguments: Any) -> None:
        given = {name: arguments.pop(name) for name in _GAME_OPTIONS}
        command(options={k: v for k, v in given.items() if v is not None}, **arguments)

    decorated: Callable[..., None] = gathered
    for name, (kind, meaning) in reversed(_GAME_OPTIONS.items()):
        decorated = click.option(f"--{name.replace('_', '-')}", type=kind, help=meaning)(decorated)
    return decorated
