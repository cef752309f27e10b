"""Writes the tables of the game pages from the code. Run it with `make docs`.

A page marks each table's place with `<!-- table: NAME -->` and `<!-- end -->`.
"""

import itertools
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np

import addams_env
from addams_env import Game
from addams_env.engine.events import EVENT, EVERYONE
from addams_env.engine.layout import Field
from addams_env.games.reunion import observation
from addams_env.games.reunion import state as reunion
from addams_env.games.reunion.actions import FIRST_ACTION
from addams_env.options import allowed_values, describe_values
from addams_env.support.files import atomic_write

FOLDER = Path(__file__).parent
SHOWN_PLAYERS = 4  # in the tables of fields; with fewer, some fields are left out
MOST_NAMES_LISTED = 6

Games = Sequence[Game]


def table(header: Iterable[object], rows: Iterable[Iterable[object]]) -> str:
    titles = list(header)
    lines = [titles, ["---"] * len(titles), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def titles(games: Games, alone: str) -> list[str]:
    return [f"`{game.name}`" for game in games] if len(games) > 1 else [alone]


def table_sizes(game: Game) -> Sequence[int]:
    return allowed_values(game.options_type.model_fields["players"])


def summary(games: Games) -> str:
    """What PettingZoo's pages open with, for the default options."""
    name = games[0].name if len(games) == 1 else "NAME"
    counts = table_sizes(games[0])

    def spaces(game: Game) -> dict[str, str]:
        layout = game.observation_layout
        return {
            "Actions": f"`Discrete({len(game.action_names)})`",
            "Observation shape": f"`({layout.size},)`",
            "Observation values": f"0 to {layout.high.max()}",
            "State shape": f"`({game.state_layout.size},)`",
        }

    shared = {
        "PettingZoo": f'`addams_env.env("{name}")`, or `parallel_env`',
        "Gymnasium": f'`gymnasium.make("addams/{name}-v{games[0].version}")`',
        "Agents": f"`player_0`, `player_1`, ...: {counts[0]} to {counts[-1]} of them, "
        f"and {games[0].players} by default",
        "Action masks": "Yes",
        **(spaces(games[0]) if len(games) == 1 else {}),
        "Rewards": "At the end: 1 for the winner, and -1/(players - 1) for each other player",
    }
    text = table(["Import", "`import addams_env`"], shared.items())
    if len(games) > 1:
        rows = ([f"`{game.name}`", *spaces(game).values()] for game in games)
        text += "\n\n" + table(["`NAME`", *spaces(games[0])], rows)
    return text


def options(games: Games) -> str:
    declared = [game.options_type.model_fields for game in games]
    rows = []
    for name, option in {k: v for each in declared for k, v in each.items()}.items():
        owners = {
            g.name: each[name] for g, each in zip(games, declared, strict=True) if name in each
        }
        [values] = set(map(describe_values, owners.values()))  # a page's games agree on them
        only = f" Only in {' and '.join(f'`{owner}`' for owner in owners)}."
        meaning = option.description + (only if len(owners) < len(games) else "")
        rows.append([f"`{name}`", meaning, values])
    return table(["option", "meaning", "values"], rows)


def sizes(games: Games) -> str:
    def lengths(game: Game, players: int) -> str:
        sized = addams_env.game(game, players=players)
        return f"{sized.observation_layout.size} / {sized.state_layout.size}"

    rows = ([n, *(lengths(game, n) for game in games)] for n in table_sizes(games[0]))
    return table(["players", *titles(games, "observation / state")], rows)


def fields(games: Games, is_secret: bool) -> str:
    shown = [addams_env.game(game, players=SHOWN_PLAYERS) for game in games]
    rows = []
    for name in shown[0].state_layout.offsets:
        found: list[Field | None] = [game.state_layout.fields.get(name) for game in shown]
        if any(found) and (name not in shown[0].observation_layout.offsets) == is_secret:
            field = next(filter(None, found))
            shapes = (" x ".join(map(str, each.shape)) if each else "" for each in found)
            rows.append([f"`{name}`", *shapes, field.encoding, field.meaning])
    return table(["field", *titles(games, "shape"), "encoding", "meaning"], rows)


def general_fields(_: Games) -> str:
    shapes = ((field, " x ".join(map(str, field.shape))) for field in observation.general_fields())
    rows = ([f"`{f.name}`", shape, f.encoding, f.meaning] for f, shape in shapes)
    return table(["field", "shape", "encoding", "meaning"], rows)


def card_actions(games: Games) -> str:
    columns = ([f"`{name}`" for name in game.action_names] for game in games)
    rows = enumerate(itertools.zip_longest(*columns, fillvalue=""))
    return table(["action", *titles(games, "name")], ([n, *names] for n, names in rows))


def reunion_actions(games: Games) -> str:
    names = [f"`{name}`" for name in games[0].action_names]
    rows = [["0", names[0], ""]]
    for start, stop in itertools.pairwise([*sorted(set(FIRST_ACTION)), len(names)]):
        listed = names[start:stop]
        if len(listed) > MOST_NAMES_LISTED:
            listed = [*listed[:3], "...", listed[-1]]
        firsts = zip(reunion.CHOICE_NAMES, FIRST_ACTION, strict=True)
        choices = (f"`{choice}`" for choice, first in firsts if first == start)
        rows.append([f"{start} to {stop - 1}", ", ".join(listed), ", ".join(choices)])
    return table(["actions", "names", "answers the `choice`"], rows)


def events(games: Games) -> str:
    rows = []
    for kind, name in enumerate(games[0].event_names):
        [example] = np.array([(0, kind, 0, 2, 1, EVERYONE)], EVENT)
        rows.append([kind, f"`{name}`", games[0].describe_event(example)])
    return table(["`kind`", "name", "example, with `seat` 0, `value` 2 and `detail` 1"], rows)


TABLES: dict[str, Callable[[Games], str]] = {
    "summary": summary,
    "options": options,
    "sizes": sizes,
    "observation": lambda games: fields(games, is_secret=False),
    "state": lambda games: fields(games, is_secret=True),
    "general": general_fields,
    "card_actions": card_actions,
    "reunion_actions": reunion_actions,
    "events": events,
}
PAGES = [FOLDER / "card_game.md", FOLDER / "family_reunion.md", FOLDER / "boards.md"]


def up_to_date(page: Path) -> str:
    """The page's text with fresh tables, for the games whose names start as its own does."""
    games = [addams_env.game(name) for name in addams_env.GAMES if name.startswith(page.stem)]
    return re.sub(
        r"<!-- table: (\w+) -->.*?<!-- end -->",
        lambda found: f"<!-- table: {found[1]} -->\n{TABLES[found[1]](games)}\n<!-- end -->",
        page.read_text(encoding="utf-8"),
        flags=re.DOTALL,
    )


if __name__ == "__main__":
    for path in PAGES:
        with atomic_write(path, replace=True) as scratch:
            scratch.write_text(up_to_date(path), encoding="utf-8")
