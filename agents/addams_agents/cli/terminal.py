"""One game in the terminal, between any mix of people and policies."""

import functools
import os
import re
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click
import numpy as np

from addams_agents.games.catalog import default_policy
from addams_agents.policies.loader import load_policy, result_name
from addams_agents.policies.opinions import opinions_of
from addams_agents.policies.play import Seated, retell
from addams_env import AddamsError, Game, Table
from addams_env.game import agent_name
from addams_env.records import Record, write_records
from addams_env.seating.sampling import policy_rng
from addams_env.seating.slots import Slots
from addams_env.text.menu import Menu

HUMAN = "human"
_INSTRUCTIONS = "Type a choice's number or a word from it, or else `help`."
_HELP = """\
  a choice's number, or words from it   make that choice
  Enter                                 make the only choice, where there is just one
  hint                                  see what a policy would choose
  rules                                 read the rules
  undo                                  take back your last choice
  quit                                  abandon the game, which you can then save"""
_QUIT = ("quit", "q", "exit")
_HINT_STREAM = 1  # so that asking for a hint changes no opponent's move
_ERASE_SCREEN_AND_SCROLLBACK = "\033[H\033[2J\033[3J"
_SEAT_COLOURS = ("red", "blue", "yellow", "green", "magenta", "cyan")
_MENU_WIDTH, _SHORT_MENU = 80, 8
_HINTS_SHOWN = 3


class Sitting:
    def __init__(
        self, game: Game, names: Sequence[str], seed: int | None, hints: str | None = None
    ) -> None:
        dealt = Table(game)
        dealt.reset(seed)
        self.game = game = dealt.game_on_board
        if not names:
            champion, reason = self._champion
            names = [default_policy(type(game)) if champion is None else "champion"]
            if champion is None:
                faced = "the heuristic" if names == ["heuristic"] else names[0]
                click.echo(f"No champion fits ({reason}), so you face {faced}.")
        if len(names) == 1:
            names = [HUMAN, *list(names) * (game.players - 1)]
        if len(names) != game.players:
            raise AddamsError(f"name a player for each of {game.players} seats, not {len(names)}")
        self._names = [name if name == HUMAN else result_name(name, game) for name in names]
        self._people = [seat for seat, name in enumerate(names) if name == HUMAN]
        self._at_keyboard: int | None = None
        self.table = Table(game, events=True)
        self.table.reset(dealt.seed)
        self._rng = policy_rng(self.table.seed)
        self._slots = Slots(1, game.players, self.table.seed)
        self._seated = [None if name == HUMAN else self._seat(name, self._rng) for name in names]
        self._hint_rng = policy_rng(self.table.seed, _HINT_STREAM)
        self._adviser = None if hints is None else self._seat(hints, self._hint_rng)
        self._choices: list[tuple[Table, Any]] = []  # the table and `_rng` before each by a person

    def play(self) -> None:
        """Play until the game ends, or somebody quits."""
        _say(", ".join(f"{agent_name(seat)}: {name}" for seat, name in enumerate(self._names)))
        try:
            while True:
                for event in () if self._people else self.table.events:
                    _say(self.game.describe_event(event))
                if not self.table.is_playing:
                    break
                self._take_turn()
        except (click.Abort, KeyboardInterrupt):
            click.echo()
            return
        for seat in self._people:
            _say(f"\nSince {agent_name(seat)}'s last choice:", *self.table.news(seat))
        _say("", self.game.screen(self.table.view(None)), "")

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

    def _seat(self, name: str, rng: np.random.Generator) -> Seated:
        return Seated(name, load_policy(name, self.game), rng)

    def _take_turn(self) -> None:
        seated = self._seated[self.table.player]
        if seated is not None:
            self.table.step(seated.ask_at(self.table, self._slots))
        elif (action := self._ask_person()) is None:
            self._undo()
        else:
            self._choices.append((self.table.clone(), self._rng.bit_generator.state))
            self.table.step(action)

    def _undo(self) -> None:
        """Back to this person's last choice. Policies then draw the same random numbers again."""
        seat = self.table.player
        while True:
            self.table, rng_state = self._choices.pop()
            if self.table.player == seat:
                break
        self._slots = retell(self.table, dict(enumerate(self._seated)))
        self._rng.bit_generator.state = rng_state
        click.echo("Your last choice is taken back.")

    def _ask_person(self) -> int | None:
        """An action, or None to undo."""
        table, seat = self.table, self.table.player
        self._hand_over(seat)
        view = table.view(seat)
        menu = Menu(self.game, view, table.observe(seat)[1])
        _say("", *table.news(seat), "", self.game.screen(view), "", *_columns(menu.words))
        hint = self._hint(self._adviser, menu) if self._adviser else ""
        if hint and len(menu) > 1:
            _say(hint)
        if self._at_keyboard is None:
            click.echo(_INSTRUCTIONS)
        self._at_keyboard = seat
        while True:
            typed = _ask(f"{agent_name(seat)}{' (Enter)' * (len(menu) == 1)}>")
            command, meant = typed.lower(), menu.matches(typed)
            if command in _QUIT:
                raise click.Abort
            if command in ("undo", "u"):
                if any(earlier.player == seat for earlier, _ in self._choices):
                    return None
                click.echo("You have made no choice to take back.")
            elif command in ("hint", "h"):
                _say(hint or self._usual_hint(menu))
            elif command in ("help", "?"):
                click.echo(_HELP)
            elif command == "rules":
                _say(*self._rules())
            elif len(meant) == 1:
                return menu.actions[meant[0]]
            elif meant and typed:
                _say(f"{typed!r} could be:", *_columns({n: menu.words[n] for n in meant}))
            else:
                click.echo(f"{typed!r} isn't one of the choices. " * bool(typed) + _INSTRUCTIONS)

    def _rules(self) -> list[str]:
        try:
            lines = self.game.checked_rulebook().splitlines()
        except AddamsError as error:
            return [str(error)]
        return [textwrap.fill(line, _MENU_WIDTH, subsequent_indent="  ") for line in lines]

    def _hand_over(self, seat: int) -> None:
        """People who share a screen mustn't see each other's cards or choices."""
        is_new_person = len(self._people) > 1 and seat != self._at_keyboard
        if is_new_person and self.game.properties.has_secrets:
            if self._at_keyboard is not None:
                click.echo(_ERASE_SCREEN_AND_SCROLLBACK, nl=False)
            if _ask(f"Pass the keyboard to {agent_name(seat)}, then press Enter.").lower() in _QUIT:
                raise click.Abort

    @functools.cached_property
    def _champion(self) -> tuple[Any, str]:
        """The champion, or else None and why none fits."""
        try:
            return load_policy("champion", self.game), ""
        except AddamsError as error:
            return None, str(error)

    def _usual_hint(self, menu: Menu) -> str:
        champion, reason = self._champion
        if champion is not None:
            return self._hint(Seated("The champion", champion, self._hint_rng), menu)
        try:
            heuristic = Seated("The heuristic", load_policy("heuristic", self.game), self._hint_rng)
        except AddamsError as error:
            return f"There are no hints, unless you name a policy with --hints: {error}"
        return f"No champion fits ({reason}).\n{self._hint(heuristic, menu)}"

    def _hint(self, adviser: Seated, menu: Menu) -> str:
        """It is given only what the seat knows."""
        choices = {menu.actions[number]: f"{number}) {w}" for number, w in menu.words.items()}
        opinions = opinions_of(adviser, self.table)
        if not opinions:
            slots = retell(self.table, {self.table.player: adviser})  # it may have been ignored
            return f"{adviser.name} would choose {choices[adviser.ask_at(self.table, slots)]}"
        lines = (
            f"  {each.chance:4.0%}  {choices[each.action]}"
            + ("" if each.win_chance is None else f" (then you score about {each.win_chance:.0%})")
            for each in opinions[:_HINTS_SHOWN]
        )
        return "\n".join([f"{adviser.name}'s preference:", *lines])


def _columns(menu: dict[int, str]) -> list[str]:
    """A line for each choice, or for several of a Trap Door's many."""
    entries = [f"{number:4}) {words}" for number, words in menu.items()]
    width = max(map(len, entries))
    across = max(_MENU_WIDTH // width, 1) if len(entries) > _SHORT_MENU else 1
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
