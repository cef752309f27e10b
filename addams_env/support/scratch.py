"""Folders for unfinished files. What a killed process leaves, a later writer removes.

A writer keeps a file in its folder locked, and the system lets go of it when the process dies.
"""

import shutil
import sys
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

if sys.platform != "win32":
    import fcntl

_PREFIX, _LOCK = ".partial-", "lock"
_SIGNATURE = b"An unfinished write by addams-env.\n"
_REST_FACTOR = 100  # so that listing a large folder takes at most a hundredth of the time
_next_cleaning: dict[Path, float] = {}


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """A new hidden folder in `parent`, for the length of the block."""
    if (start := time.monotonic()) >= _next_cleaning.get(parent, start):
        _remove_abandoned(parent)
        _next_cleaning[parent] = start + _REST_FACTOR * (time.monotonic() - start)
    folder = parent / f"{_PREFIX}{uuid.uuid4().hex[:12]}"
    try:
        folder.mkdir()
        with (folder / _LOCK).open("xb", buffering=0) as lock:
            with suppress(OSError):  # on a disk without locks, it stays unsigned and so is safe
                _lock(lock)
                lock.write(_SIGNATURE)
            yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _remove_abandoned(parent: Path) -> None:
    for folder in parent.glob(f"{_PREFIX}*"):
        with suppress(OSError):
            with (folder / _LOCK).open("rb+") as lock:
                if folder.is_symlink() or lock.read(len(_SIGNATURE)) != _SIGNATURE:
                    continue
                _lock(lock)
            (folder / _LOCK).unlink()  # which Windows refuses while the writer has it open
            shutil.rmtree(folder)


def _lock(file: IO[bytes]) -> None:
    """Raises OSError if another holds the lock."""
    if sys.platform != "win32":
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
