"""A number of cards of each kind: four bytes in a state, or those bytes `packed` in one integer.

Changing all four as a whole spares the processor from waiting to learn which byte is written.
"""

from collections.abc import Sequence

import numpy as np

from addams_env.engine.compile import inlined
from addams_env.games.cards.state import KINDS

_BYTE = 8
_ONE_OF_EACH = sum(1 << _BYTE * kind for kind in range(KINDS))
_NUMBERED = sum(kind + 1 << _BYTE * (KINDS - 1 - kind) for kind in range(KINDS))
_GATHER = sum(1 << _BYTE * (KINDS - 1 - kind) + kind for kind in range(KINDS))


def packed(counts: Sequence[int]) -> int:
    """`pack`, for code that isn't compiled."""
    return sum(copies << _BYTE * kind for kind, copies in enumerate(counts))


@inlined
def add(counts: np.ndarray, kind: int, copies: int) -> None:
    counts.view(np.int32)[0] += copies * one(kind)


@inlined
def holds(counts: np.ndarray, kind: int) -> bool:
    return count(pack(counts), kind) > 0


@inlined
def kinds_in(counts: np.ndarray) -> int:
    """The set of kinds of which there is a card."""
    one_if_any = (pack(counts) + 0x7F * _ONE_OF_EACH) >> _BYTE - 1 & _ONE_OF_EACH
    return count(one_if_any * _GATHER, KINDS - 1)


@inlined
def pack(counts: np.ndarray) -> int:
    return counts.view(np.int32)[0]


@inlined
def one(kind: int) -> int:
    return 1 << _BYTE * kind


@inlined
def count(packed: int, kind: int) -> int:
    return packed >> _BYTE * kind & 0xFF


@inlined
def count_up_to(packed: int, kind: int) -> int:
    """The cards of this kind and of those before it."""
    return count(packed * _ONE_OF_EACH, kind)


@inlined
def is_overdrawn(packed: int) -> bool:
    """Whether more of some kind have been taken away than there were."""
    return packed & 0x80 * _ONE_OF_EACH != 0


@inlined
def only_card(packed: int) -> int:
    """The kind of the one card, or NONE if there is none. Of several cards, it is some kind."""
    return min(count(packed * _NUMBERED, KINDS - 1), KINDS) - 1
