"""Being here puts this folder on the import path, for the helpers that the tests share."""

import os
import signal

import pytest

pytest.register_assert_rewrite("auditor", "play", "positions")

# Tests run side by side, and on busy cores torch's threads spend their time waiting for each other.
os.environ.setdefault("OMP_NUM_THREADS", "1")

# Tests and the blocks of the docs may load ONNX Runtime before our package does.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

# A shell starts a background job with Ctrl-C ignored, and some tests send it.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def no_plots(monkeypatch):
    """Drawing takes most of a short tournament's time."""
    monkeypatch.setattr("addams_agents.arena.report.draw", lambda *arguments: "")
