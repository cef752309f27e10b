"""What a language model is told: the rules, what its seat has seen, and its choices."""

from collections import deque
from typing import Any, NamedTuple

import numpy as np

from addams_env.errors import AddamsError
from addams_env.game import Game, agent_name
from addams_env.support.checks import quoted, whole_number
from addams_env.text.menu import ANSWER_FORM, Menu

HISTORY_LINES = 40
_MOST_LINES = 10**9
_SHORT_QUESTION = "{view}\n\nYour legal moves:\n{menu}\n\nReply with a number only."
_LONG_QUESTION = (
    "The game now:\n{view}\n\nYour legal moves:\n{menu}\n\n"
    f"Choose one move, and end your reply with its number in this form: {ANSWER_FORM}"
)


class PromptStyle(NamedTuple):
    history: int | None  # how many lines to keep; None keeps all
    rules: str | None  # None stands for the game's own words
    short: bool


def prompt_style(game: Game, history: int | None, rules: str | None, short: bool) -> PromptStyle:
    """From a user's settings, which it checks."""
    if history is not None:
        history = whole_number("history", history, 0, _MOST_LINES)
    if not isinstance(rules, str | None):
        raise AddamsError(f"rules must be text, not {quoted(rules)}")
    if not isinstance(short, bool):
        raise AddamsError(f"short must be True or False, not {quoted(short)}")
    if short and history not in (0, HISTORY_LINES):
        raise AddamsError("a short prompt has no history, so give only one of short and history")
    if rules is None and short and not game.boards:  # or else the rules change with the deal
        rules = ""
    if rules is None:
        game.on_board(0).checked_rulebook()  # a game may have none
    return PromptStyle(0 if short else history, rules, short)


class Prompter:
    """One seat's prompts in one game. Each stands alone, so the model needs no memory."""

    menu: Menu  # these two are of the latest `ask`
    question: str

    def __init__(self, style: PromptStyle, game_on_board: Game, seat: int) -> None:
        self.seat, self._game, self._is_short = seat, game_on_board, style.short
        rules = game_on_board.checked_rulebook() if style.rules is None else style.rules
        self.introduction = f"{rules}\n\nYou are {agent_name(seat)}.".lstrip()
        self._lines: deque[str] = deque(maxlen=style.history)
        self._line_count = 0

    def witness(self, events: np.ndarray) -> None:
        kept = events[::-1][: self._lines.maxlen]  # putting events into words is slow
        self.note([self._game.describe_event(event, self.seat) for event in kept[::-1]])
        self._line_count += len(events) - len(kept)

    def note(self, lines: list[str]) -> None:
        self._lines.extend(lines)
        self._line_count += len(lines)

    def ask(self, view: Any, action_mask: np.ndarray) -> None:
        self.menu = Menu(self._game, view, action_mask)
        form = _SHORT_QUESTION if self._is_short else _LONG_QUESTION
        self.question = form.format(view=view, menu=self.menu)

    def prompt(self, instead_of_question: str | None = None) -> str:
        is_cut = self._line_count > len(self._lines)
        seen = "\n".join([f"What you have seen{' lately' * is_cut}:", *self._lines])
        last = instead_of_question or self.question
        return "\n\n".join([self.introduction, *[seen] * bool(self._lines), last])

    def reply(self, number: int) -> str:
        """One that chooses this number, in the form that the question asks for."""
        return str(number) if self._is_short else ANSWER_FORM.replace("NUMBER", str(number))

    def choose(self, number: int) -> int:
        """Remember the seat's choice from the menu, and return its action."""
        self.note([f"You choose: {self.menu.words[number]}."])
        return self.menu.actions[number]
