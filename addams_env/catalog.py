"""The games by name."""

from typing import Any

from addams_env.checks import one_of, tidy_name, unknown
from addams_env.errors import AddamsError
from addams_env.game import Game
from addams_env.games.cards import game as cards
from addams_env.games.reunion import game as reunion

_FAMILIES = (
    (cards.CardGame, cards.DEFAULT_OPTIONS),
    (reunion.FamilyReunion, reunion.DEFAULT_OPTIONS),
)
_CATALOG = {name: (kind, table[name]) for kind, table in _FAMILIES for name in table}
GAMES = tuple(_CATALOG)


def game(name: str | Game, /, **options: Any) -> Game:
    """Describe a game. `name` may be a Game already, whose options `options` then override."""
    if isinstance(name, Game):
        return game(name.name, **{**name.options, **options}) if options else name
    name = one_of("game", tidy_name(name), GAMES)
    kind, defaults = _CATALOG[name]
    for option in options:
        if option not in defaults:
            raise AddamsError(unknown(f"{name} option", option, defaults))
    return kind(name, {**defaults, **options})
