"""What a language model is told: the rules, what its seat has seen, and its choices."""

from collections import deque
from collections.abc import Iterable
from typing import Any

from addams_env.errors import AddamsError
from addams_env.game import Game, agent_name
from addams_env.support.checks import quoted, whole_number
from addams_env.text.menu import ANSWER_FORM, Menu

HISTORY_LINES = 40
_MOST_LINES = 10**9


def checked_history(history: int | None) -> int | None:
    return None if history is None else whole_number("history", history, 0, _MOST_LINES)


def rules_to_tell(game: Game, rules: str | None) -> str:
    """The user's own words for the rules, or else those of the game's first board."""
    if not isinstance(rules, str | None):
        raise AddamsError(f"rules must be text, not {quoted(rules)}")
    return game.on_board(0).checked_rulebook() if rules is None else rules


def question(view: Any, menu: Menu) -> str:
    return (
        f"The game now:\n{view}\n\nYour legal moves:\n{menu}\n\n"
        f"Choose one move, and end your reply with its number in this form: {ANSWER_FORM}"
    )


class Prompter:
    """One seat's prompts in one game. Each stands alone, so the model needs no memory."""

    def __init__(self, rules: str, seat: int, history: int | None) -> None:
        self.introduction = f"{rules}\n\nYou are {agent_name(seat)}.".lstrip()
        self._lines: deque[str] = deque(maxlen=history)
        self._witnessed = 0

    def witness(self, lines: Iterable[str]) -> None:
        for line in lines:
            self._lines.append(line)
            self._witnessed += 1

    def chose(self, words: str) -> None:
        self.witness([f"You choose: {words}."])

    def prompt(self, asked: str) -> str:
        is_cut = self._witnessed > len(self._lines)
        seen = "\n".join([f"What you have seen{' lately' * is_cut}:", *self._lines])
        return "\n\n".join([self.introduction, *[seen] * bool(self._lines), asked])
