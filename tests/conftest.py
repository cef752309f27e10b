"""Being here puts this folder on the import path, for the helpers that the tests share."""

import signal

import pytest

pytest.register_assert_rewrite("auditor", "play", "positions")

# A shell starts a background job with Ctrl-C ignored, and some tests send it.
signal.signal(signal.SIGINT, signal.default_int_handler)
