"""One game in the terminal, between any mix of people and policies."""

import functools
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click
import numpy as np

from addams_agents.play import Seated
from addams_agents.policies.loader import load_policy, result_name
from addams_env import AddamsError, Game, Table
from addams_env.game import agent_name
from addams_env.policy import policy_rng
from addams_env.records import Record, write_records
from addams_env.turns import Slots

HUMAN = "human"
_INSTRUCTIONS = "Type a choice's number or a word from it, or else `hint` or `quit`."
_ERASE_SCREEN_AND_SCROLLBACK = "\033[H\033[2J\033[3J"
_SEAT_COLOURS = ("red", "blue", "yellow", "green", "magenta", "cyan")
_MENU_WIDTH, _SHORT_MENU = 80, 8
_HINTS_SHOWN = 3


class Sitting:
    def __init__(self, game: Game, names: Sequence[str], seed: int | None) -> None:
        self.game = game
        if not names:
            champion, reason = self._champion
            if champion is None:
                click.echo(f"No champion fits ({reason}), so you face the heuristic.")
            names = ["heuristic" if champion is None else "champion"]
        if len(names) == 1:
            names = [HUMAN, *list(names) * (game.players - 1)]
        if len(names) != game.players:
            raise AddamsError(f"name a player for each of {game.players} seats, not {len(names)}")
        self._names = [name if name == HUMAN else result_name(name) for name in names]
        self._people = [seat for seat, name in enumerate(names) if name == HUMAN]
        self._at_keyboard: int | None = None
        self.table = Table(game, events=True)
        self.table.reset(seed)
        self._rng = policy_rng(self.table.seed)
        self._slots = Slots(1, game.players, self.table.seed)
        self._seated = [None if name == HUMAN else self._seat(name) for name in names]

    def play(self) -> None:
        """Play until the game ends, or somebody quits."""
        table = self.table
        _say(", ".join(f"{agent_name(seat)}: {name}" for seat, name in enumerate(self._names)))
        try:
            while True:
                for event in () if self._people else table.events:
                    _say(self.game.describe_event(event))
                if not table.is_playing:
                    break
                table.step(self._next_action())
        except (click.Abort, KeyboardInterrupt):
            click.echo()
            return
        for seat in self._people:
            _say(f"\nSince {agent_name(seat)}'s last choice:", *table.news(seat))
        _say("", str(table.view(None)), "")

    def save(self, path: Path | None) -> None:
        """Write the record to `path`, or else wherever a person says."""
        table = self.table
        record = Record.from_actions(self.game, table.seed, table.actions, self._names)
        _say(f"Game over: {record.summary}. Its seed was {record.seed}.")
        if path is None and self._people:
            path = _ask_for_path()
        while path is not None:
            try:
                write_records(path, [record])
            except (ValueError, OSError) as error:
                if not self._people:
                    raise
                click.echo(f"Not saved: {error}")
                if (path := _ask_for_path()) is None:
                    raise AddamsError("the game was not saved") from error
            else:
                click.echo(f"Saved to {path}")
                return

    def _seat(self, name: str) -> Seated:
        return Seated(name, load_policy(name, self.game), self._rng)

    def _next_action(self) -> int:
        seated = self._seated[self.table.player]
        return self._ask_person() if seated is None else seated.ask_at(self.table, self._slots)

    def _ask_person(self) -> int:
        table, seat = self.table, self.table.player
        self._hand_over(seat)
        legal = np.flatnonzero(table.observe(seat)[1]).tolist()
        view = table.view(seat)
        menu = self.game.menu(view, [self.game.action_names[action] for action in legal])
        actions = dict(zip(menu, legal, strict=True))
        names = {number: self.game.action_names[action] for number, action in actions.items()}
        _say("", *table.news(seat), "", str(view), "", *_columns(menu))
        if self._at_keyboard is None:
            click.echo(_INSTRUCTIONS)
        self._at_keyboard = seat
        while True:
            typed = _ask(f"{agent_name(seat)}{' (Enter)' * (len(menu) == 1)}>")
            meant = _matches(typed, menu, names)
            if typed.lower() in ("quit", "q", "exit"):
                raise click.Abort
            if typed.lower() in ("hint", "h"):
                _say(self._hint({actions[n]: f"{n}) {words}" for n, words in menu.items()}))
            elif len(meant) == 1:
                return actions[meant[0]]
            elif meant and typed:
                _say(f"{typed!r} could be:", *_columns({number: menu[number] for number in meant}))
            else:
                click.echo(f"{typed!r} isn't one of the choices. " * bool(typed) + _INSTRUCTIONS)

    def _hand_over(self, seat: int) -> None:
        """People who share a screen mustn't see each other's cards or choices."""
        is_new_person = len(self._people) > 1 and seat != self._at_keyboard
        if is_new_person and self.game.properties.has_secrets:
            if self._at_keyboard is not None:
                click.echo(_ERASE_SCREEN_AND_SCROLLBACK, nl=False)
            if _ask(f"Pass the keyboard to {agent_name(seat)}, then press Enter.") == "quit":
                raise click.Abort

    @functools.cached_property
    def _champion(self) -> tuple[Any, str]:
        """The champion, or else None and why none fits."""
        try:
            return load_policy("champion", self.game), ""
        except AddamsError as error:
            return None, str(error)

    def _hint(self, choices: dict[int, str]) -> str:
        if len(choices) == 1:
            return "There is only one choice."
        champion, reason = self._champion
        if champion is None:
            action = self._seat("heuristic").ask_at(self.table, self._slots)
            return f"No champion fits ({reason}).\nThe heuristic would choose {choices[action]}"
        observation, mask = self.table.observe(self.table.player)
        chances = champion.probabilities(observation[None], mask[None])[0]
        best = sorted(choices, key=lambda action: -chances[action])[:_HINTS_SHOWN]
        lines = (f"  {chances[action]:4.0%}  {choices[action]}" for action in best)
        return "\n".join(["The champion's preference:", *lines])


def _matches(typed: str, menu: dict[int, str], names: dict[int, str]) -> list[int]:
    """The choices that fit: by number, by the action's name, or by the starts of their words."""
    wanted = _words(typed)
    if typed.rstrip(").").isdecimal():
        return [number for number in menu if str(number) == typed.rstrip(").")]
    if typed and not wanted:
        return []
    exact = [n for n in menu if wanted in (_words(names[n]), _words(menu[n]))]
    return exact or [
        number
        for number, words in menu.items()
        if all(any(word.startswith(start) for word in _words(words)) for start in wanted)
    ]


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.lower())


def _columns(menu: dict[int, str]) -> list[str]:
    """A line for each choice, or for several of a Trap Door's many."""
    entries = [f"{number:4}) {words}" for number, words in menu.items()]
    width = max(map(len, entries))
    across = _MENU_WIDTH // width if len(entries) > _SHORT_MENU else 1
    rows = (entries[start : start + across] for start in range(0, len(entries), across))
    return ["".join(entry.ljust(width) for entry in row).rstrip() for row in rows]


def _say(*lines: str) -> None:
    def coloured(name: re.Match[str]) -> str:
        return click.style(name[0], fg=f"bright_{_SEAT_COLOURS[int(name[1])]}")

    click.echo(re.sub(r"player_([0-5])", coloured, "\n".join(lines)))


def _ask(question: str) -> str:
    """Raises click.Abort on Ctrl-C, and at the end of input."""
    return click.prompt(question, default="", show_default=False, prompt_suffix=" ").strip()


def _ask_for_path() -> Path | None:
    try:
        typed = _ask("To save the game, type a new file's name, or else press Enter:")
    except click.Abort:
        click.echo()
        return None
    return Path(os.path.expanduser(typed)) if typed else None  # noqa: PTH111  (never raises)
