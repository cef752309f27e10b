"""Reusing the memory of very large arrays, which the system takes as long to supply as to fill."""

import math
import weakref
from collections import deque

import numpy as np

_LOANS_KEPT = 2  # the caller usually still holds the last array while the next is made


class Lender:
    """Makes arrays, from the memory of an earlier one if nothing refers to that any more."""

    def __init__(self) -> None:
        self._loans: deque[tuple[np.ndarray, weakref.ref]] = deque(maxlen=_LOANS_KEPT)

    def __call__(self, shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
        size = math.prod(shape)
        for place, (memory, lent) in enumerate(self._loans):
            if len(memory) == size and lent() is None:
                del self._loans[place]
                break
        else:
            memory = np.empty(size, dtype)
        array = np.asarray(memory.data)  # it doesn't own its memory, so every view keeps it alive
        self._loans.append((memory, weakref.ref(array)))
        return array.reshape(shape)
