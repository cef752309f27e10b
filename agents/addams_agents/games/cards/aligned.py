"""The card games' observation, lined up from the viewer's side, for the `aligned` network.

It only moves and counts what the observation holds, and knows nothing of which card beats which.
Stored weights depend on every constant here.
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from addams_env import AddamsError, Game
from addams_env.engine.compile import compiled, inlined
from addams_env.engine.fields import NONE, read_level, read_one_hot
from addams_env.engine.layout import PLACE
from addams_env.games.cards.state import CARDS, KINDS

_ONE = 50  # as clues are stored: int8, in fiftieths
_FOR_EACH_KNOWN_CARD, _FOR_EACH_CARD = 10, 3
_FOR_EACH_TAKEN_CARD, _MAX_TAKEN = 25, 5  # their product fits in int8
_TOP_PLACES, _MET_PLACES, _TABLE_PAIRS = 6, 4, 2
_SIZE_STEPS = np.array([1, 2, 3, 4, 5, 6, 8, 10, 13, 16, 20, 25, 30, 35])
_FOR_EACH_DUELLIST = (_TOP_PLACES + _MET_PLACES + _TABLE_PAIRS) * KINDS + len(_SIZE_STEPS)


class _Columns(NamedTuple):
    """Where things are in an observation."""

    plain: ndarray  # of the fields that run over no pile, which are kept as they are
    scales: ndarray  # for each of those
    players: int
    first: int
    second: int
    table_order: int  # NONE if the game doesn't show it
    left_over: int
    left_over_width: int
    pile_size: int
    pile: int
    is_compact: bool


class Aligned:
    """Gives each row of observations as int8 inputs."""

    clue_count = 0

    def __init__(self, game: Game) -> None:
        self._layout = layout = game.observation_layout
        at, fields = layout.offsets, layout.fields
        is_plain = np.ones(layout.size, np.bool_)
        for name, field in fields.items():
            is_plain[layout.slices[name]] = PLACE not in field.axes and name != "pile_size"
        self._columns = _Columns(
            np.flatnonzero(is_plain),
            np.minimum(np.iinfo(np.int8).max // layout.high[is_plain], _ONE),
            game.players,
            *(at["first"], at["second"], at["table_order"] if "table_order" in fields else NONE),
            *(at["left_over"], at["pile_size"] - at["left_over"], at["pile_size"], at["pile"]),
            fields["pile"].encoding == "names",
        )
        ordered = 2 * KINDS * KINDS + 2 * KINDS if "table_order" in fields else 0
        counts = game.players * (KINDS + 1)
        self.summary_size = int(is_plain.sum()) + 2 * _FOR_EACH_DUELLIST + ordered + counts

    def features(self, observations: ndarray, masks: ndarray) -> ndarray:
        if not (is_inside := self._layout.contains(observations)).all():
            raise AddamsError(f"observation {is_inside.argmin()} is outside the game's space")
        out = np.zeros((len(observations), self.summary_size), np.int8)
        compiled(_align)(self._columns, observations, out)
        return out


def _align(columns: _Columns, observations: ndarray, rows: ndarray) -> None:
    for row in range(len(rows)):
        seen, out = observations[row], rows[row]
        at = len(columns.plain)
        for index in range(at):
            out[index] = seen[columns.plain[index]] * columns.scales[index]
        is_first = seen[columns.first] == 1
        rival = max(
            read_one_hot(seen, columns.second if is_first else columns.first, columns.players), 0
        )
        at = _put_duellist(columns, seen, 0, rival, 0 if is_first else 1, out, at)
        at = _put_duellist(columns, seen, rival, 0, 1 if is_first else 0, out, at)
        if columns.table_order != NONE:  # otherwise cards are shuffled as they go under
            at = _put_level_cards(columns, seen, rival, out, at)
            at = _put_last_cards(columns, seen, rival, out, at)
            at = _put_table_orders(columns, seen, rival, 0 if is_first else 1, out, at)
        for seat in range(columns.players):
            size = _pile_size(columns, seen, seat)
            for place in range(size):
                kind = _card(columns, seen, columns.pile, seat * CARDS + place)
                if kind != NONE:
                    out[at + kind] += _FOR_EACH_KNOWN_CARD
            out[at + KINDS] = size * _FOR_EACH_CARD
            at += KINDS + 1


@inlined
def _put_duellist(
    columns: _Columns, seen: ndarray, seat: int, other: int, side: int, out: ndarray, at: int
) -> int:
    """Its pile's top and size, its own cards on the table, and the cards that those would meet.

    Cards that it takes go under its pile. There they lie level with the other pile's cards from
    that depth on. `side` is its place in each pair on the table.
    """
    size = _pile_size(columns, seen, seat)
    for place in range(_TOP_PLACES):
        at = _put_card(out, at, _card(columns, seen, columns.pile, seat * CARDS + place))
    for place in range(size, size + _MET_PLACES):
        met = _card(columns, seen, columns.pile, other * CARDS + place) if place < CARDS else NONE
        at = _put_card(out, at, met)
    earlier = read_level(seen, columns.left_over, columns.left_over_width)
    for pair in range(earlier, earlier + _TABLE_PAIRS):
        is_shown = columns.table_order != NONE and 2 * pair + 1 < CARDS
        played = _card(columns, seen, columns.table_order, 2 * pair + side) if is_shown else NONE
        at = _put_card(out, at, played)
    for step in range(len(_SIZE_STEPS)):
        out[at + step] = _ONE * (size >= _SIZE_STEPS[step])
    return at + len(_SIZE_STEPS)


@inlined
def _put_level_cards(columns: _Columns, seen: ndarray, rival: int, out: ndarray, at: int) -> int:
    """How often each kind in the viewer's pile lies as deep as each kind in the rival's."""
    for place in range(min(_pile_size(columns, seen, 0), _pile_size(columns, seen, rival))):
        own = _card(columns, seen, columns.pile, place)
        other = _card(columns, seen, columns.pile, rival * CARDS + place)
        if own != NONE and other != NONE:
            out[at + own * KINDS + other] += _FOR_EACH_KNOWN_CARD
    return at + KINDS * KINDS


@inlined
def _put_last_cards(columns: _Columns, seen: ndarray, rival: int, out: ndarray, at: int) -> int:
    """The last card of the viewer's pile, and the one that lies as deep in the rival's."""
    place = _pile_size(columns, seen, 0) - 1
    if place >= 0:
        _put_card(out, at, _card(columns, seen, columns.pile, place))
        _put_card(out, at + KINDS, _card(columns, seen, columns.pile, rival * CARDS + place))
    return at + 2 * KINDS


@inlined
def _put_table_orders(
    columns: _Columns, seen: ndarray, rival: int, side: int, out: ndarray, at: int
) -> int:
    """The same counts for the table under the viewer's pile: its own cards first, less theirs."""
    size, pairs = _pile_size(columns, seen, 0), 0
    while 2 * pairs + 1 < CARDS and _card(columns, seen, columns.table_order, 2 * pairs) != NONE:
        pairs += 1
    for index in range(min(2 * pairs, _MAX_TAKEN, CARDS - size)):
        met = _card(columns, seen, columns.pile, rival * CARDS + size + index)
        place = 2 * (index % pairs) + (side if index < pairs else 1 - side)
        card = _card(columns, seen, columns.table_order, place)
        partner = _card(columns, seen, columns.table_order, place ^ 1)
        if met != NONE and card != NONE and partner != NONE:
            out[at + card * KINDS + met] += _FOR_EACH_TAKEN_CARD
            out[at + partner * KINDS + met] -= _FOR_EACH_TAKEN_CARD
    return at + KINDS * KINDS


@inlined
def _put_card(out: ndarray, at: int, kind: int) -> int:
    if kind != NONE:
        out[at + kind] = _ONE
    return at + KINDS


@inlined
def _card(columns: _Columns, seen: ndarray, start: int, place: int) -> int:
    """Its kind, or NONE if it is unknown or there is none."""
    if columns.is_compact:
        return seen[start + place] + NONE
    return read_one_hot(seen, start + place * KINDS, KINDS)


@inlined
def _pile_size(columns: _Columns, seen: ndarray, seat: int) -> int:
    if columns.is_compact:
        return int(seen[columns.pile_size + seat])
    return read_level(seen, columns.pile_size + seat * CARDS, CARDS)
