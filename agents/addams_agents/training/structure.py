"""The things that an observation describes, for the `fields` network.

They follow from a game's declared axes and targets, so they hold no knowledge of how to play:

- piles: the fields with a long axis of places;
- kinds, such as guests or kinds of card: a last axis that several fields have;
- seats: the fields with a row for each seat, if actions point at seats;
- pairs of a seat and a kind, where several fields have a value for each;
- picks: a seat's one-hot field, such as its square, if actions point at what it picks.

A column is a place in the observation or, past its end, among the piles' sums.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from addams_env import AddamsError, Game
from addams_env.engine.layout import PLACE, SEAT, SQUARE, Field

MAX_KINDS = 8  # they share one layer's width, so more would each get too little
_TOP_PLACES = 3  # of a pile, which are kept as they are
_REACHES = np.array([4, np.inf])  # each sum of a pile weighs place n by exp(-n / reach)
# These bring the sums near to 1. A size counts every kind's places, so it is divided again.
_MAX_DIVISOR = _SIZE_DIVISOR = 4


class Things(NamedTuple):
    columns: ndarray  # things x the values that concern each
    actions: ndarray  # things x actions: whether the action points at the thing


class Pile(NamedTuple):
    columns: ndarray  # places x values
    weights: ndarray  # sums x places


class Structure:
    def __init__(self, game: Game) -> None:
        self.game, layout = game, game.observation_layout
        if any(f.encoding == "names" and f.shape[1:] for f in layout.fields.values()):
            raise AddamsError("the fields network needs one-hot piles, not piles of card numbers")
        self._size = layout.size
        self._columns = {
            name: np.arange(layout.size)[layout.slices[name]].reshape(field.shape)
            for name, field in layout.fields.items()
        }
        fields = self.fields_with_axes()
        self.piles = list(self._shorten_piles(fields))
        self.kinds = [
            Things(np.hstack([self._along(f, -1) for f in sharing]), self._last_axis(sharing[0]))
            for sharing in _by_shared_kind(fields)
        ]
        self.pairs: list[Things] = []
        self.picks: list[Things] = []  # their values are the seats
        self.seats = self._seats([field for field in fields if field.axes[0] == SEAT])
        self.rest = self._rest()

    def fields_with_axes(self) -> list[Field]:
        return [field for field in self.game.observation_layout.fields.values() if field.axes]

    def pointing_at(self, axis: str, length: int) -> ndarray:
        """Length x actions: whether each action points at each index along an axis."""
        targets = self.game.targets()
        indices = [targets.get(name, {}).get(axis, -1) for name in self.game.action_names]
        return np.arange(length)[:, None] == indices

    def _shorten_piles(self, fields: list[Field]) -> Iterator[Pile]:
        """From here on, a pile is its top places and its sums. So is its size, as a thermometer."""
        piles = [field for field in fields if PLACE in field.axes and field.encoding != "names"]
        for field in sorted(piles, key=lambda field: field.axes[-1] == PLACE):
            axis, is_size = field.axes.index(PLACE), field.axes[-1] == PLACE
            places = np.moveaxis(self._columns[field.name], axis, 0)
            if len(places) <= _TOP_PLACES:
                continue
            weights = np.exp(-np.arange(len(places)) / _REACHES[:, None])
            weights /= np.minimum(weights.sum(1, keepdims=True) ** 0.5, _MAX_DIVISOR)
            yield Pile(self._along(field, axis), weights / (_SIZE_DIVISOR if is_size else 1))
            sums = self._size + np.arange(len(weights) * places[0].size)
            self._size += len(sums)
            short = np.concatenate([places[:_TOP_PLACES], sums.reshape(-1, *places.shape[1:])])
            self._columns[field.name] = np.moveaxis(short, 0, axis)

    def _seats(self, fields: list[Field]) -> Things | None:
        """This also finds the pairs and the picks."""
        count = _length(fields, 0) if fields else 0
        seats = self.pointing_at(SEAT, count)
        if not seats.any():
            return None
        grids = [field for field in fields if len(field.shape) == 2 and PLACE not in field.axes]
        paired = []
        for sharing in _by_shared_kind(grids):
            theirs = np.stack([self._columns[field.name] for field in sharing], axis=-1)
            beside_yours = np.concatenate([theirs, theirs[[0] * count]], axis=-1)
            actions = seats[:, None] & self._last_axis(sharing[0])
            self.pairs.append(Things(np.concatenate(beside_yours), np.concatenate(actions)))
            paired += sharing
        for field in grids:
            if field.encoding == "one-hot" and (actions := self._last_axis(field)).any():
                self.picks.append(Things(self._along(field, -1), actions))
        alone = [self._along(field, 0) for field in fields if field not in paired]
        return Things(np.hstack([np.zeros((count, 0), np.int64), *alone]), seats)

    def _rest(self) -> ndarray:
        """The columns that concern no one thing, and the viewer's own picks."""
        every = np.concatenate(list(self._columns.values()), axis=None)
        for things in filter(None, [*self.kinds, self.seats]):
            every = np.setdiff1d(every, things.columns)
        return np.concatenate([every, *(pick.columns[:, 0] for pick in self.picks)])

    def _along(self, field: Field, axis: int) -> ndarray:
        """The field's columns, with a row for each step along `axis`."""
        block = np.moveaxis(self._columns[field.name], axis, 0)
        return block.reshape(len(block), -1)

    def _last_axis(self, field: Field) -> ndarray:
        return self.pointing_at(field.axes[-1], field.shape[-1])


def _by_shared_kind(fields: list[Field]) -> Iterator[list[Field]]:
    """Each group of fields whose last axis runs over the same few kinds."""
    for axis in dict.fromkeys(field.axes[-1] for field in fields):
        sharing = [field for field in fields if field.axes[-1] == axis]
        is_kind = axis not in (SEAT, SQUARE, PLACE, "")
        if is_kind and len(sharing) > 1 and _length(sharing, -1) <= MAX_KINDS:
            yield sharing


def _length(fields: list[Field], axis: int) -> int:
    if len({field.shape[axis] for field in fields}) > 1:
        names = ", ".join(field.name for field in fields)
        raise AddamsError(f"the axis {fields[0].axes[axis]} differs in length among {names}")
    return fields[0].shape[axis]
