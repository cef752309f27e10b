"""Virtual environments for the checks in this folder, which the Makefile runs by name."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
# The build that the main environment uses; left alone, pip may pick gigabytes of CUDA.
(TORCH,) = [pin for pin in (ROOT / "requirements.txt").read_text().split() if pin[:7] == "torch=="]


def run(*command, cwd, **settings):
    """The output of a command that must succeed. It can't import from the checkout."""
    environment = {**os.environ, "OMP_NUM_THREADS": "1", **settings}
    environment.pop("PYTHONPATH", None)
    # Modules compile on first use; doing so on every import can outlast Ray's start-up limit.
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    result = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, f"{command}\n{result.stdout[-3000:]}\n{result.stderr[-3000:]}"
    return result.stdout


def install(folder, *requirements, python=sys.executable):
    """Install in the environment at `folder`, made if need be, and return its bin folder."""
    if not (folder / "bin" / "pip").exists():
        run(python, "-m", "venv", folder, cwd=folder.parent)
    pip = folder / "bin" / "pip"
    run(pip, "install", "--no-compile", *requirements, cwd=folder)
    run(pip, "check", cwd=folder)
    return folder / "bin"
