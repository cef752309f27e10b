"""Matrix products that skip zeros. Most of an observation is 0, and so is half of a ReLU layer."""

import numpy as np
from numpy import ndarray

from addams_env.engine.compile import compiled, kernel, separate
from addams_env.engine.compile.pipeline import SeparateArrays
from addams_env.engine.compile.vectors import LANES, add_rows

_BLOCK = 64  # rows of the dense matrix that are used together, and so stay in the fastest cache


def padded(matrix: ndarray) -> ndarray:
    """As contiguous float32, with columns of zeros up to a multiple of `LANES`."""
    width = matrix.shape[1]
    if not width % LANES:
        return np.ascontiguousarray(matrix, np.float32)
    wider = np.zeros((len(matrix), width + -width % LANES), np.float32)
    wider[:, :width] = matrix
    return wider


def product(
    sparse: ndarray, dense: ndarray, bias: ndarray | None = None, floor: float = -np.inf
) -> ndarray:
    """`maximum(sparse @ dense + bias, floor)`, as float32."""
    table, width = padded(dense), dense.shape[1]
    out = np.empty((len(sparse), table.shape[1]), np.float32)
    start = np.zeros(table.shape[1], np.float32)
    if bias is not None:
        start[: len(bias)] = bias
    scratch = np.empty(_BLOCK, np.int64), np.empty(_BLOCK, np.float32)
    compiled(_multiply, pipeline=SeparateArrays)(
        sparse, table, start, np.float32(floor), out, *scratch
    )
    return out[:, :width]


def _add_product(
    values: ndarray, table: ndarray, out: ndarray, starts: ndarray, factors: ndarray
) -> None:
    """`out += values @ table`, for a `padded` table. The last two arrays are working space."""
    found, width = 0, len(out)
    for place in range(len(values)):  # with no branch for the processor to guess
        starts[found], factors[found] = place * width, values[place]
        found += values[place] != 0
    for at in range(0, width, LANES):
        add_rows(out, at, table, starts[:found], factors[:found])


# A stored policy must give the same bits on every processor. Training may round less, and faster.
add_product = separate(_add_product)
_add_fused = kernel(_add_product, SeparateArrays, forceinline=True, fastmath={"contract"})


def _multiply(
    sparse: ndarray,
    table: ndarray,
    bias: ndarray,
    floor: float,
    out: ndarray,
    starts: ndarray,
    factors: ndarray,
) -> None:
    for row in range(len(out)):
        for column in range(len(bias)):
            out[row, column] = bias[column]
    for first in range(0, len(table), _BLOCK):
        block = slice(first, first + _BLOCK)
        for row in range(len(out)):
            _add_fused(sparse[row, block], table[block], out[row], starts, factors)
    if floor > -np.inf:
        for row in range(len(out)):
            for column in range(len(bias)):
                out[row, column] = max(out[row, column], floor)
