"""What every adapter does alike."""

import gymnasium
import numpy as np
from numpy.typing import DTypeLike

from addams_env.game import Game
from addams_env.support.checks import one_of

DTYPES = ("float32", "float64", "int8", "uint8")


def observation_space(game: Game, dtype: DTypeLike) -> gymnasium.spaces.Box:
    """`dtype` is a NumPy type or its name."""
    name = np.dtype(dtype).name if isinstance(dtype, type | np.dtype) else dtype
    high = game.observation_layout.high.astype(one_of("dtype", name, DTYPES))
    return gymnasium.spaces.Box(np.zeros_like(high), high, dtype=high.dtype.type)


def warn_of_no_render_mode() -> None:
    gymnasium.logger.warn("You are calling render method without specifying any render mode.")
