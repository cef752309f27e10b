"""A seat's legal actions as numbered choices, and reading what a person or a model answers."""

import re
from typing import Any

import numpy as np

from addams_env.game import Game

_MARKED = re.compile(
    r"\[([^][]*)\]|\\boxed\{([^\n]{0,200})\}|<answer>([^<]*)</answer>|\banswer\W{0,4}:([^[\n\\<]*)",
    re.IGNORECASE,
)
_THINKING = re.compile(r"[<[](/?)think(?:ing)?[]>]", re.IGNORECASE)
_SENTENCE = re.compile(r"(?:^[ *#]{0,8}[0-9]+\. )?.*?(?:[.!] |$)", re.MULTILINE)  # "1. " ends none
_CHOOSING = re.compile(
    r"(?<!if )(?<!should )\bI(?:\Wll|\Wd| will| would)? (?:choose|pick|select|play|take|go)\b"
    r"|\b(?:move|choice|answer)(?: is\b|\W{0,4}:)",
    re.IGNORECASE,
)
_REASON = re.compile(r"\b(?:because|since)\b", re.IGNORECASE)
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
        *thoughts, answer = _THINKING.split(answer)
        if thoughts and thoughts[-1] != "/":  # it was cut off before it answered
            return []
        marked = ("".join(groups) for groups in _MARKED.findall(answer))
        answer = [answer, *filter(_words, marked)][-1].strip()
        if not answer:
            return list(self.words)
        if answer.isdecimal():
            return self._numbered({answer})
        sentences = [part.strip("_") for part in _SENTENCE.findall(answer) if _words(part)]
        choosing = [sentence for sentence in sentences if _CHOOSING.search(sentence)]
        if len(sentences) == 1 and not choosing:
            return self._spelled(_words(answer)) or self._in_a_sentence(sentences[0])
        # Reasoning mentions moves that it doesn't choose, so only two kinds of sentence count.
        stated, alone = self._stated(choosing[-1]) if choosing else [], self._alone(sentences)
        return [n for n in stated if n in alone] if stated and alone else stated or alone

    def _stated(self, sentence: str) -> list[int]:
        """By what follows the last `I choose`, `My move:` or the like, without the reason."""
        *_, choosing = _CHOOSING.finditer(sentence)
        chosen = _REASON.split(sentence[choosing.end() :])[0]
        return self._spelled(_words(chosen)) or self._in_a_sentence(choosing[0] + chosen)

    def _alone(self, sentences: list[str]) -> list[int]:
        """By the sentences that have nothing but numbers and the menu's own words."""
        known = _key_words(str(self))
        bare = (s for s in sentences if all(w in known or w.isdigit() for w in _key_words(s)))
        return self._in_a_sentence("\n".join(bare))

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
