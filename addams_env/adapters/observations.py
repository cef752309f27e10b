"""The form in which an environment gives observations: their type, and flat or by name."""

import operator
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from gymnasium import spaces
from gymnasium.vector.utils import batch_space
from numpy import ndarray
from numpy.typing import DTypeLike

from addams_env.errors import AddamsError
from addams_env.game import Game
from addams_env.support.checks import one_of, quoted

DTYPES = ("float32", "float64", "int8", "uint8")


class ObservationForm:
    """`dtype` is a NumPy type or its name."""

    def __init__(self, game: Game, dtype: DTypeLike, flatten: bool) -> None:
        if flatten not in (True, False):
            raise AddamsError(f"flatten must be True or False, not {quoted(flatten)}")
        name = np.dtype(dtype).name if isinstance(dtype, type | np.dtype) else dtype
        self.dtype, self.is_named = np.dtype(one_of("dtype", name, DTYPES)).type, not flatten
        self._high = game.observation_layout.high.astype(self.dtype)
        fields = game.observation_layout.fields
        self._names = list(fields)
        # Reading a record's fields is twice as quick as slicing and reshaping.
        self._record = np.dtype([(key, self.dtype, field.shape) for key, field in fields.items()])
        self._read = operator.itemgetter(*self._names, self._names[0])  # a tuple, for one field too

    def space(self, rows: int | None = None) -> spaces.Space:
        """A Dict keeps the layout's order, so that `spaces.flatten` gives the flat array.

        Fields are batched one by one, because an older Gymnasium sorts a Dict that it batches.
        """
        if not self.is_named:
            return self._box(self._high, rows)
        space = spaces.Dict([(key, self._box(top, rows)) for key, top in self(self._high).items()])
        space.sort_keys = False  # for Gymnasium's own batching; older versions lack the keyword
        return space

    def __call__(self, flat: ndarray) -> Any:
        """Of one observation, or of rows of them. Named fields are views of one array."""
        flat = flat.astype(self.dtype, copy=False)
        return self.named(flat) if self.is_named else flat

    def named(self, flat: ndarray) -> dict[str, ndarray]:
        """Of observations that have the right type already."""
        records = ndarray(flat.shape[:-1], self._record, flat)
        return dict(zip(self._names, self._read(records)))  # noqa: B905  (the last is a repeat)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self  # it never changes, and copying its record type is slow

    def _box(self, high: ndarray, rows: int | None) -> spaces.Space:
        box = spaces.Box(np.zeros_like(high), high.copy(), dtype=self.dtype)
        return box if rows is None else batch_space(box, rows)


def flattened(game: Game, observation: Any) -> Any:
    """One observation or rows of them, in any form that an environment gives, as a flat array."""
    fields = game.observation_layout.fields
    if isinstance(observation, Mapping) and observation.keys() != fields.keys():
        observation = observation.get("observation")  # as PettingZoo wraps it
    if not isinstance(observation, Mapping):
        return observation
    parts = [np.reshape(observation[name], (-1, field.size)) for name, field in fields.items()]
    return np.concatenate(parts, axis=1)
