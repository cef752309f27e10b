"""Options that several commands share. Each is None unless it is given."""

import functools
from collections.abc import Callable
from typing import Any

import click

Command = Callable[..., None]
Decorator = Callable[[Command], Command]

_GAME_OPTIONS = {
    "players": (int, "Seats at the table. Default: 2 for cards, 4 for family_reunion."),
    "max_cycles": (int, "Duels or spins before a game is truncated. Default: 2000."),
    "pickup": (str, "card_game and card_game_hand: random, winner_first or loser_first."),
    "hand_size": (int, "card_game_hand: 1 to 6. Default: 3."),
    "edition": (click.Path(dir_okay=False), "family_reunion: an edition's TOML file."),
}


def given(settings: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if value is not None}


def _all_of(*options: Decorator) -> Decorator:
    def add(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return add


def game_options(command: Command) -> Command:
    """Add the games' own options. The command gets those that were given as the dict `options`."""

    @functools.wraps(command)
    def gathered(**arguments: Any) -> None:
        options = given({name: arguments.pop(name) for name in _GAME_OPTIONS})
        command(options=options, **arguments)

    flags = (
        click.option(f"--{name.replace('_', '-')}", type=kind, help=meaning)
        for name, (kind, meaning) in _GAME_OPTIONS.items()
    )
    return _all_of(*flags)(gathered)


match_options = _all_of(
    click.option("--games", type=int, help="A match; with --precision, at most. Default: 10,000."),
    click.option("--precision", type=float, help="Play until win rates are known to ± this."),
    click.option("--seed", type=int, help="Decides the deals and the policies' luck. Default: 0."),
    click.option(
        "--adjust-luck/--no-adjust-luck",
        default=None,
        help="Subtract measured luck in family_reunion. Default: on, except for over 100,000 "
        "games between random and heuristic.",
    ),
    click.option(
        "--deterministic", is_flag=True, default=None, help="Networks play their likeliest action."
    ),
    click.option(
        "--chunk-games",
        type=int,
        help="Games played at once. Default: 8192; 256 with a policy of your own; 64 with search.",
    ),
    click.option("--threads", type=int, help="Default: every core. Results don't depend on it."),
)


training_options = _all_of(
    click.option("--minutes", type=float, help="How long to train. Default: 10."),
    click.option("--steps", type=int, help="Or how many decisions to train on."),
    click.option("--config", type=click.Path(dir_okay=False), help="A TOML recipe."),
    click.option("--seed", type=int, help="Default: 0."),
    click.option("--device", help="cpu (the default), cuda, cuda:1, mps, ..."),
    click.option("--threads", type=int, help="Default: 1."),
)
