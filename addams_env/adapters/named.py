"""Observations as a dict with an entry for each field, for `flatten=False`."""

import operator
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy import ndarray

from addams_env.errors import AddamsError
from addams_env.game import Game
from addams_env.support.checks import quoted


class NamedFields:
    """Splits flat observations of a `Box` into views of their fields."""

    def __init__(self, game: Game, flat_space: spaces.Box) -> None:
        shapes = [(name, field.shape) for name, field in game.observation_layout.fields.items()]
        self._names = [name for name, _ in shapes]
        # Reading a record's fields is twice as quick as slicing and reshaping.
        self._record = np.dtype([(name, flat_space.dtype, shape) for name, shape in shapes])
        self._read = operator.itemgetter(*self._names, self._names[0])  # a tuple, for one field too
        self._highs = self(flat_space.high)

    def space(self) -> spaces.Dict:
        """Its keys keep the layout's order, so that `spaces.flatten` gives the flat array."""
        space = spaces.Dict(
            [
                (name, spaces.Box(np.zeros_like(high), high.copy(), dtype=high.dtype.type))
                for name, high in self._highs.items()
            ]
        )
        space.sort_keys = False  # for its batched form; older Gymnasiums lack the keyword
        return space

    def __call__(self, flat: ndarray) -> dict[str, ndarray]:
        """Of one observation, or of rows of them."""
        records = ndarray(flat.shape[:-1], self._record, flat)
        return dict(zip(self._names, self._read(records)))  # noqa: B905  (the last is a repeat)


def named_fields(game: Game, flat_space: spaces.Box, flatten: Any) -> NamedFields | None:
    """None for flat observations."""
    if flatten not in (True, False):
        raise AddamsError(f"flatten must be True or False, not {quoted(flatten)}")
    return None if flatten else NamedFields(game, flat_space)


def flattened(game: Game, observation: Any) -> Any:
    """One observation or rows of them, in any form that an environment gives, as a flat array."""
    fields = game.observation_layout.fields
    if isinstance(observation, Mapping) and observation.keys() != fields.keys():
        observation = observation.get("observation")  # as PettingZoo wraps it
    if not isinstance(observation, Mapping):
        return observation
    parts = [np.reshape(observation[name], (-1, field.size)) for name, field in fields.items()]
    return np.concatenate(parts, axis=1)
