"""The things that a raw observation describes, for the `fields` network.

They are read off the layout and the actions' names, so they hold no knowledge of how to play:

- piles: the long axis before a field's labels, and thermometers as long;
- labels, such as guests or kinds of card: those that several fields list;
- seats: the fields whose first axis has a row for each player, if actions name seats;
- pairs of a seat and a label, where several fields have a value for each;
- picks: a seat's one-hot field, such as its square, if actions name what it picks.

A column is a place in the observation or, past its end, among the piles' sums.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from addams_agents.games.catalog import knowledge_class
from addams_env import AddamsError, Game
from addams_env.engine.layout import Field

_LONG = 9  # from here up, an axis is a row of squares or of places in a pile
_TOP_PLACES = 3  # are kept as they are
_REACHES = np.array([4, np.inf])  # each sum of a pile weighs place n by exp(-n / reach)
# These bring the sums near to 1. A size counts every label's places, so it is divided again.
_MAX_DIVISOR = _SIZE_DIVISOR = 4


class Things(NamedTuple):
    columns: ndarray  # things x the values that concern each
    mentions: ndarray  # things x actions: whether the action's name mentions the thing


class Pile(NamedTuple):
    columns: ndarray  # places x values
    weights: ndarray  # sums x places


class Survey:
    def __init__(self, game: Game) -> None:
        self._game, layout = game, game.observation_layout
        if any(f.encoding == "names" and f.shape[1:] for f in layout.fields.values()):
            raise AddamsError("the fields network needs one-hot piles, not piles of card numbers")
        self._knowledge = knowledge_class(type(game))
        self._fields = [  # the labels of "names" are of its values, and not of an axis
            replace(f, labels=()) if f.encoding == "names" else f for f in layout.fields.values()
        ]
        self._size = layout.size
        self._columns = {
            f.name: np.arange(layout.size)[layout.slices[f.name]].reshape(f.shape)
            for f in self._fields
        }
        self.piles = list(self._shorten_piles())
        self.labels = list(self._labels())
        self.pairs: list[Things] = []
        self.picks: list[Things] = []  # their values are the seats
        self.seats = self._seats()
        self.rest = self._rest()

    def _shorten_piles(self) -> Iterator[Pile]:
        """From here on, a pile is its top places and its sums."""
        piles = [f for f in self._fields if f.labels and f.shape[1:] and f.shape[-2] >= _LONG]
        depths = {field.shape[-2] for field in piles}
        sizes = [f for f in self._fields if f.encoding == "thermometer" and f.shape[-1] in depths]
        for field in piles + sizes:
            axis = -2 if field in piles else -1
            places = np.moveaxis(self._columns[field.name], axis, 0)
            weights = np.exp(-np.arange(len(places)) / _REACHES[:, None])
            weights /= np.minimum(weights.sum(1, keepdims=True) ** 0.5, _MAX_DIVISOR)
            yield Pile(self._along(field, axis), weights / (1 if field in piles else _SIZE_DIVISOR))
            sums = self._size + np.arange(len(weights) * places[0].size)
            self._size += len(sums)
            short = np.concatenate([places[:_TOP_PLACES], sums.reshape(-1, *places.shape[1:])])
            self._columns[field.name] = np.moveaxis(short, 0, axis)

    def _labels(self) -> Iterator[Things]:
        for labels, fields in _shared_labels(self._fields):
            yield Things(np.hstack([self._along(f, -1) for f in fields]), self._mentions(labels))

    def _seats(self) -> Things | None:
        """This also finds the pairs and the picks."""
        count = self._seat_count()
        seats = self._mentions(map(self._knowledge.seat_word.format, range(count)))
        own = [f for f in self._fields if f.shape[0] == count and (f.shape[1:] or not f.labels)]
        if not (own and seats.any()):
            return None
        grids = [field for field in own if len(field.shape) == 2]
        paired = []
        for labels, fields in _shared_labels(grids):
            theirs = np.stack([self._columns[field.name] for field in fields], axis=-1)
            beside_yours = np.concatenate([theirs, theirs[[0] * count]], axis=-1)
            mentions = seats[:, None] & self._mentions(labels)
            self.pairs.append(Things(np.concatenate(beside_yours), np.concatenate(mentions)))
            paired += fields
        for field in grids:
            squares = map(self._knowledge.square_word.format, range(field.shape[1]))
            mentions = self._mentions(field.labels or squares)
            if field.encoding == "one-hot" and mentions.any():
                self.picks.append(Things(self._along(field, -1), mentions))
        alone = [self._along(field, 0) for field in own if field not in paired]
        return Things(np.hstack([np.zeros((count, 0), np.int64), *alone]), seats)

    def _rest(self) -> ndarray:
        """The columns that concern no one thing, and the viewer's own picks."""
        every = np.concatenate(list(self._columns.values()), axis=None)
        for things in filter(None, [*self.labels, self.seats]):
            every = np.setdiff1d(every, things.columns)
        return np.concatenate([every, *(pick.columns[:, 0] for pick in self.picks)])

    def _seat_count(self) -> int:
        """A layout for several table sizes has rows for the largest."""
        choices = (f for f in self._fields if f.encoding == "one-hot" and not f.labels)
        players = self._game.players
        return min((f.size for f in choices if players <= f.size < _LONG), default=players)

    def _along(self, field: Field, axis: int) -> ndarray:
        """The field's columns, with a row for each step along `axis`."""
        block = np.moveaxis(self._columns[field.name], axis, 0)
        return block.reshape(len(block), -1)

    def _mentions(self, phrases: Iterable[str]) -> ndarray:
        words = [re.compile(f"(^|_){re.escape(phrase)}(_|$)") for phrase in phrases]
        return np.array([[bool(w.search(name)) for name in self._game.action_names] for w in words])


def _shared_labels(fields: list[Field]) -> Iterator[tuple[tuple[str, ...], list[Field]]]:
    """Each short list of labels that several fields have, and those fields."""
    for labels in dict.fromkeys(tuple(field.labels) for field in fields):
        sharing = [field for field in fields if tuple(field.labels) == labels]
        if len(sharing) > 1 and 0 < len(labels) < _LONG:
            yield labels, sharing
