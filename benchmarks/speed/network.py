"""The one small network that chooses moves for us and the peers. It imports nothing of either."""

from typing import Any

import numpy as np

SIZES = (256, 1024, 4096, 16_384)  # games at once
_HIDDEN_UNITS = 64
_ILLEGAL = np.float32(-1e9)


class Network:
    """Untrained, with one hidden layer. Its noise is drawn beforehand, and keeps games varied."""

    def __init__(self, values: int, actions: int, games: int) -> None:
        self._rng = rng = np.random.default_rng(0)
        self.first = rng.standard_normal((values, _HIDDEN_UNITS), np.float32) / values
        self.second = rng.standard_normal((_HIDDEN_UNITS, actions), np.float32) / _HIDDEN_UNITS
        self._noise, self._games = rng.gumbel(size=(2 * games, actions)).astype(np.float32), games

    def noise(self) -> np.ndarray:
        start = self._rng.integers(self._games)
        return self._noise[start : start + self._games]

    def choose(self, observations: Any, masks: Any, noise: Any, xp: Any = np) -> Any:
        """`xp` is NumPy, or JAX's copy of it."""
        inputs = observations.reshape(len(observations), -1).astype(np.float32)
        scores = xp.maximum(inputs @ self.first, 0) @ self.second + noise
        return xp.where(masks, scores, _ILLEGAL).argmax(axis=1)

    def __call__(self, observations: Any, masks: Any) -> np.ndarray:
        return self.choose(np.asarray(observations), np.asarray(masks), self.noise())
