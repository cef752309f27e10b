"""Being here puts this folder on the import path, for the helpers that the tests share."""

import pytest

pytest.register_assert_rewrite("auditor", "play", "positions")
