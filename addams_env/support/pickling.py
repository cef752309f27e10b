"""Unpickling objects whose arrays compiled code works on."""

from typing import Any

import numpy as np


class OwnsArrays:
    """Copies any array that is unpickled read-only, as Ray's are, from memory that others share."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in state.items():
            is_borrowed = isinstance(value, np.ndarray) and not value.flags.carray
            self.__dict__[name] = value.copy() if is_borrowed else value
