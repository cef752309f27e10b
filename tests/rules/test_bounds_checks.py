"""`make test-bounds` means nothing unless the checks reach inside the kernels."""

import os

import pytest
from positions import table_with_an_index_out_of_bounds


@pytest.mark.skipif(not os.environ.get("NUMBA_BOUNDSCHECK"), reason="for `make test-bounds`")
def test_a_bad_index_inside_a_kernel_raises():
    table = table_with_an_index_out_of_bounds()
    with pytest.raises(IndexError):
        table.step(table.game.action_names.index("mover_gomez"))
