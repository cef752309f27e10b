"""A seat's legal actions as numbered choices, and reading what a model or a person answers."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from addams_env.engine.contract import WAIT
from addams_env.errors import AddamsError
from addams_env.game import Game
from addams_env.support.checks import quoted

ANSWER_FORM = "<answer>NUMBER</answer>"  # as a prompt shows it, so a copy of it is no answer
_ANSWER = re.compile(r"<answer>([^<]*)</answer>")
_THINKING = re.compile(r"[<[](/?)think(?:ing)?[]>]")
_DECORATION = " \t\r\n.*`]"  # which may follow an answer; some TextArena wrappers add brackets


class Menu:
    def __init__(self, game: Game, view: Any, action_mask: np.ndarray) -> None:
        legal = np.flatnonzero(action_mask).tolist()
        names = [game.action_names[action] for action in legal]
        # Each of these three is by a choice's number.
        self.words = {1: "wait"} if legal == [WAIT] else game.menu(view, names)
        self.actions = dict(zip(self.words, legal, strict=True))
        self.names = dict(zip(self.words, names, strict=True))

    def __len__(self) -> int:
        return len(self.words)

    def __str__(self) -> str:
        return "\n".join(f"{number}) {words}" for number, words in self.words.items())

    def describe(self, number: int) -> dict[str, Any]:
        """A choice, as results name it."""
        words, action = self.words[number], self.actions[number]
        return {"name": self.names[number], "action": action, "words": words}

    def number_of(self, action: int) -> int:
        return next(number for number, each in self.actions.items() if each == action)

    def read(self, reply: str | None) -> int | None:
        return read_reply(reply, self.names)

    def matches(self, typed: str) -> list[int]:
        """The choices that a person could mean: by a number, or by the starts of some words."""
        if (exact := _exactly(typed.strip(" .)"), self.names)) is not None:
            return [exact]
        if typed and not any(map(str.isalpha, typed)):  # the 13 of "move 13" is no choice's number
            return []
        starts, offered = _words(typed), {n: _words(words) for n, words in self.words.items()}
        return [number for number, words in offered.items() if words == starts] or [
            number
            for number, words in offered.items()
            if all(any(word.startswith(start) for word in words) for start in starts)
        ]


def read_reply(reply: str | None, names: Mapping[int, str]) -> int | None:
    """The number that a model's reply chooses, or None unless that is beyond doubt.

    The reply must be one choice alone, or end with its answer in tags after any thinking.
    `names` has the name of each number's action.
    """
    if not isinstance(reply, str | None):
        raise AddamsError(f"an answer must be text, not {quoted(reply)}")
    if (alone := _exactly(reply := reply or "", names)) is not None:
        return alone
    *thoughts, reply = _THINKING.split(reply.replace(ANSWER_FORM, "").lower())
    if thoughts and thoughts[-1] != "/":  # it was cut off while it thought
        return None
    answers = _ANSWER.findall(reply)
    is_whole = len(answers) == reply.count("<answer") == reply.count("</answer")
    is_last = reply.rstrip(_DECORATION).endswith("</answer>")
    chosen = {_exactly(answer, names) for answer in answers}
    return chosen.pop() if is_whole and is_last and len(chosen) == 1 else None


def _exactly(text: str, names: Mapping[int, str]) -> int | None:
    """By its number or its action's name, perhaps in square brackets, and nothing else."""
    text = text.strip().lower()
    if text.startswith("[") and text.endswith("]"):
        text = text[1:-1].strip()
    return next((n for n, name in names.items() if text in (str(n), name.lower())), None)


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.lower())
