"""The `deck` option: how many cards there are of each kind."""

import re
from typing import Annotated, Any, NamedTuple

import numpy as np
import pydantic

from addams_env.errors import AddamsError
from addams_env.games.cards.state import COPIES, KIND_NAMES, KINDS
from addams_env.support.checks import quoted, whole_number

_SEPARATOR = re.compile(r"\s*[-,\u2013]\s*|\s+")  # an editor may turn a hyphen into a dash


class Deck(NamedTuple):
    gomez: int
    morticia: int
    children: int
    wild: int

    def __str__(self) -> str:
        return "-".join(map(str, self))


PRINTED_DECK = Deck(*COPIES)


def read_deck(given: Any) -> Deck:
    """From four numbers, or from text such as `2-2-2-1`."""
    parts: Any = given
    if isinstance(given, str):
        words = _SEPARATOR.split(given.strip().strip("()[]"), KINDS)
        parts = [int(word) if re.fullmatch("[0-9]{1,9}", word) else word for word in words]
    is_row = isinstance(parts, list | tuple) or (isinstance(parts, np.ndarray) and parts.ndim == 1)
    if not is_row or len(parts) != KINDS:
        raise AddamsError(
            "deck must be the numbers of Gomez, Morticia, Children and Wild cards, "
            f"such as 2-2-2-1, not {quoted(given)}"
        )
    limits = zip(KIND_NAMES, parts, COPIES, strict=True)
    deck = Deck(*(whole_number(f"deck: {kind}", part, 0, most) for kind, part, most in limits))
    if sum(deck) % 2 == 0:
        raise AddamsError(
            f"deck {deck} has {sum(deck)} cards: the total must be odd, "
            "so that someone always has a card left"
        )
    return deck


DeckOption = Annotated[Deck, pydantic.PlainValidator(read_deck), pydantic.PlainSerializer(str)]
