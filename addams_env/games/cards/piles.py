"""The players' piles. Only this file knows how they are stored.

A pile is two integers with three bits a card, the top card lowest: its kind plus one, or zero for
no card. Drawing is then a shift, and an observation is copied from a table, four cards at a time.
"""

import numpy as np

from addams_env.engine import bits
from addams_env.engine.compile import inlined
from addams_env.engine.compile.intrinsics import write_block
from addams_env.engine.contract import NONE, State
from addams_env.games.cards.counts import one, only_card, pack
from addams_env.games.cards.state import CARDS, KINDS

_BITS = 3
_ONE_CARD = (1 << _BITS) - 1
_PER_WORD = 20
_PER_BLOCK = 4
_ONE_BLOCK = (1 << _BITS * _PER_BLOCK) - 1
_EACH_PLACE = sum(1 << _BITS * place for place in range(_PER_WORD))
FAR_DOWN = _PER_WORD  # `depth_of` looks no deeper

# The bits of each integer that lie below each number of cards.
_BELOW = -1 << _BITS * (np.arange(CARDS + 1)[:, None] - (0, _PER_WORD)).clip(0, _PER_WORD)
_CODES = np.arange(_ONE_BLOCK + 1)[:, None] >> _BITS * np.arange(_PER_BLOCK) & _ONE_CARD
_ONE_HOTS = (_CODES[..., None] == 1 + np.arange(KINDS)).reshape(len(_CODES), -1).view(np.int64)
_NAMES = _CODES.astype(np.int8)


@inlined
def _place(depth: int) -> tuple[int, int]:
    """Which integer holds a card, and from which bit."""
    word = int(depth >= _PER_WORD)
    return word, _BITS * (depth - word * _PER_WORD)


@inlined
def card_at(state: State, seat: int, depth: int) -> int:
    word, bit = _place(depth)
    return (state.pile[seat, word] >> bit & _ONE_CARD) - 1


@inlined
def put_at(state: State, seat: int, depth: int, card: int) -> None:
    word, bit = _place(depth)
    state.pile[seat, word] = state.pile[seat, word] & ~(_ONE_CARD << bit) | card + 1 << bit


@inlined
def put_under(state: State, seat: int, card: int) -> None:
    size = state.pile_size[seat]
    word, bit = _place(size)
    state.pile_size[seat] = size + 1
    state.pile[seat, word] |= card + 1 << bit


@inlined
def take_top(state: State, seat: int) -> int:
    state.pile_size[seat] -= 1
    state.unseen[seat] -= state.unseen[seat] > 0
    upper, lower = state.pile[seat, 0], state.pile[seat, 1]
    state.pile[seat, 0] = upper >> _BITS | (lower & _ONE_CARD) << _BITS * (_PER_WORD - 1)
    state.pile[seat, 1] = lower >> _BITS
    return (upper & _ONE_CARD) - 1


@inlined
def _places_of(word: int, kind: int) -> int:
    """The set of the lowest bits of the places that hold that kind."""
    differences = word ^ _EACH_PLACE * (kind + 1)
    return ~(differences | differences >> 1 | differences >> 2) & _EACH_PLACE


@inlined
def _copies(upper: int, lower: int, kind: int) -> int:
    return bits.count(_places_of(upper, kind) | _places_of(lower, kind) << 1)


@inlined
def copies_in_pile(state: State, seat: int, kind: int) -> int:
    return _copies(state.pile[seat, 0], state.pile[seat, 1], kind)


@inlined
def count_pile(state: State, seat: int, hidden: int) -> int:
    """The cards below the `hidden` ones on top, as a packed count. Empty places don't count."""
    size, cards = state.pile_size[seat], 0
    upper = state.pile[seat, 0] & _BELOW[hidden, 0] & ~_BELOW[size, 0]
    lower = state.pile[seat, 1] & _BELOW[hidden, 1] & ~_BELOW[size, 1]
    for kind in range(KINDS):
        cards += _copies(upper, lower, kind) * one(kind)
    return cards


@inlined
def depth_of(state: State, seat: int, kind: int, copies_above: int) -> int:
    """Of the copy of a kind that has so many others above it, or else FAR_DOWN."""
    return _depth_among(_places_of(state.pile[seat, 0], kind), copies_above)


@inlined
def any_depth_of(state: State, seat: int, kind: int, copies_above: int) -> int:
    """As `depth_of`, but to the bottom of the pile. Without that copy, it is over CARDS."""
    upper = _places_of(state.pile[seat, 0], kind)
    if copies_above < bits.count(upper):
        return _depth_among(upper, copies_above)
    lower = _places_of(state.pile[seat, 1], kind)
    return _PER_WORD + _depth_among(lower, copies_above - bits.count(upper))


@inlined
def _depth_among(places: int, copies_above: int) -> int:
    for _ in range(copies_above):
        places = bits.without_lowest(places)
    return bits.lowest(places | 1 << _BITS * FAR_DOWN) // _BITS


@inlined
def top_cards(state: State, seat: int, count: int) -> int:
    """A number that is the same for two piles only if their top `count` cards are."""
    return state.pile[seat, 0] & (1 << _BITS * count) - 1


@inlined
def write_pile(
    out: np.ndarray, at: int, state: State, seat: int, hidden: int, is_compact: bool
) -> None:
    """A one-hot for each place, or else a name. It is all zeros for the `hidden` cards on top."""
    upper, lower = state.pile[seat, 0] & _BELOW[hidden, 0], state.pile[seat, 1] & _BELOW[hidden, 1]
    for block in range(0, CARDS, _PER_BLOCK):
        depth = min(block, CARDS - _PER_BLOCK)
        word, bit = _place(depth)
        cards = (lower if word else upper) >> bit & _ONE_BLOCK
        if is_compact:
            write_block(out, at + depth, _PER_BLOCK, _NAMES[cards])
        else:
            write_block(out, at + depth * KINDS, _PER_BLOCK * KINDS, _ONE_HOTS[cards])


@inlined
def read_card(row: np.ndarray, at: int, place: int, is_compact: bool) -> int:
    """The kind at a place in a row of cards, or NONE."""
    if is_compact:
        return row[at + place] - 1
    return only_card(pack(row[at + place * KINDS : at + (place + 1) * KINDS]))


@inlined
def read_pile(
    row: np.ndarray, at: int, state: State, seat: int, size: int, is_compact: bool
) -> None:
    """The reverse of `write_pile`. Every card down to the last hidden one counts as unseen."""
    unseen = 0
    for word in range(2):
        first, cards = word * _PER_WORD, 0
        for depth in range(min(size, first + _PER_WORD) - 1, first - 1, -1):
            cards = cards << _BITS | read_card(row, at, depth, is_compact) + 1
        state.pile[seat, word] = cards
        empty = _places_of(cards, NONE) & ~_BELOW[size, word]
        if empty:
            unseen = first + bits.highest(empty) // _BITS + 1
    state.pile_size[seat], state.unseen[seat] = size, unseen


def set_cards(state: np.void, seat: int, cards: list[int]) -> None:
    """The reverse of `cards_of`. NONE leaves a place empty, for `put_at` to fill."""
    packed = sum(card + 1 << _BITS * depth for depth, card in enumerate(cards))
    lower, upper = divmod(packed, 1 << _BITS * _PER_WORD)
    state["pile"][seat], state["pile_size"][seat] = (upper, lower), len(cards)


def cards_of(state: np.void, seat: int) -> list[int]:
    """A pile's kinds from the top, for code that isn't compiled."""
    upper, lower = state["pile"][seat].tolist()
    cards = upper | lower << _BITS * _PER_WORD
    return [(cards >> _BITS * depth & _ONE_CARD) - 1 for depth in range(state["pile_size"][seat])]
