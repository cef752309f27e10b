"""A seat's legal actions as numbered choices, and reading what a person or a model answers."""

import re
from typing import Any

import numpy as np

from addams_env.game import Game

_MARKED = re.compile(
    r"\[([^][]*)\]|\\boxed\{([^\n]{0,200})\}|<answer>([^<]*)</answer>|\banswer\W{0,4}:([^[\n\\<]*)",
    re.IGNORECASE,
)
_NUMBER_ALONE = re.compile(r"^[ \t*_`#(\"']*([0-9]+)[ \t\r*_`).\"']*$", re.MULTILINE)
_NUMBER = re.compile(r"(?<![\w.-])[0-9]+(?!\w|\.[0-9])")
_SEAT = re.compile(r"player[ _]?(?=[0-9])", re.IGNORECASE)
_DENIAL = re.compile(r"\b(not|never|cannot|avoid)\b|n['\u2019]t\b", re.IGNORECASE)
_FILLERS = {"a", "an", "as", "from", "i", "of", "s", "the", "to"}


class Menu:
    def __init__(self, game: Game, view: Any, action_mask: np.ndarray) -> None:
        legal = np.flatnonzero(action_mask).tolist()
        names = [game.action_names[action] for action in legal]
        self.words = game.menu(view, names)  # each of these three is by a choice's number
        self.actions = dict(zip(self.words, legal, strict=True))
        self._names = dict(zip(self.words, names, strict=True))

    def __len__(self) -> int:
        return len(self.words)

    def __str__(self) -> str:
        return "\n".join(f"{number}) {words}" for number, words in self.words.items())

    def read(self, answer: str) -> list[int]:
        """The numbers of the choices that an answer could mean. It is valid if there is one."""
        answer = answer.rpartition("</think>")[2]
        if "<think>" in answer:  # it was cut off before it answered
            return []
        marked = ("".join(groups) for groups in _MARKED.findall(answer))
        answer = [answer, *filter(_words, marked)][-1]
        if not answer.strip():
            return list(self.words)
        if alone := _NUMBER_ALONE.findall(answer):
            return self._numbered(set(alone))
        return self._spelled(_words(answer)) or self._in_a_sentence(answer)

    def _numbered(self, numbers: set[str]) -> list[int]:
        found = [number for number in self.words if str(number) in numbers]
        return found if len(found) == len(numbers) else []

    def _spelled(self, typed: list[str]) -> list[int]:
        """By the action's name, or by the starts of a choice's words."""
        exact = [n for n in self.words if typed in (_words(self._names[n]), _words(self.words[n]))]
        if exact or all(word in _FILLERS or word.isdigit() for word in typed):
            return exact
        return [
            number
            for number, words in self.words.items()
            if all(any(word.startswith(start) for word in _words(words)) for start in typed)
        ]

    def _in_a_sentence(self, answer: str) -> list[int]:
        """By a number, or by all the words that set a choice apart. The two must agree."""
        if _DENIAL.search(answer):
            return []
        own = {number: _key_words(words) for number, words in self.words.items()}
        common = set.intersection(*own.values()) if len(own) > 1 else set()
        said = _key_words(answer)
        named = [n for n in own if own[n] - common and own[n] - common <= said]
        named = [n for n in named if not any(own[n] < own[longer] for longer in named)]
        numbers = set(_NUMBER.findall(_SEAT.sub("player", answer)))
        if not named:
            return self._numbered(numbers)
        numbers = numbers.difference(*(own[number] for number in named))  # as in "move 13"
        numbered = [number for number in own if str(number) in numbers]
        return numbered if numbered and set(numbered) <= set(named) else sorted({*named, *numbered})


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.lower())


def _key_words(text: str) -> set[str]:
    """A seat's name is one of them, so that its digit is never taken for a choice's number."""
    return set(_words(_SEAT.sub("player", text))) - _FILLERS
