"""The disk cache of compiled code. Whatever goes wrong with it only costs compiling again."""

import contextlib
import functools
import hashlib
import os
import pickle
import sys
import uuid
from pathlib import Path
from typing import Any

import numba
from numba.core import serialize
from numba.core.caching import FunctionCache

from addams_env.files import atomic_write

_NAME_DIGITS = 16
_CHECKSUM_BYTES = hashlib.sha256().digest_size


def source_of(function: Any) -> Path | None:
    """The folder of the file that defines a function or kernel. None in a notebook."""
    file = Path(function.__code__.co_filename)
    return file.absolute().parent if file.is_file() else None


def digest(sources: tuple[Path | None, ...], label: str) -> str:
    """Changes with `label` and with any Python file in those folders."""
    folders = (_read(folder) if folder else uuid.uuid4().bytes for folder in sources)
    return hashlib.sha256(b"".join([*folders, label.encode()])).hexdigest()[:_NAME_DIGITS]


@functools.cache
def _read(folder: Path) -> bytes:
    files = (path for path in sorted(folder.glob("*.py")) if os.access(path, os.R_OK))
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).digest()


class CheckedCache(FunctionCache):
    """Numba's cache, with one file and one checksum for each signature.

    Numba's own files have an index that processes can race on, and it runs damaged code as it is.
    """

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        self._cache_file = self

    def _index_key(self, signature: Any, codegen: Any) -> Path:
        name = self._py_func.__qualname__
        made_for = signature, codegen.magic_tuple(), numba.config.BOUNDSCHECK
        key = digest((), repr((*made_for, numba.__version__, sys.implementation.cache_tag)))
        return Path(self.cache_path, f"{name}-{key}.nbc")

    def load(self, path: Path) -> Any:
        with contextlib.suppress(OSError):
            stored = path.read_bytes()
            checksum, content = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
            if hashlib.sha256(content).digest() == checksum:
                return pickle.loads(content)
        return None

    def save(self, path: Path, code: Any) -> None:
        content = serialize.dumps(code)
        with atomic_write(path, replace=True) as scratch:
            scratch.write_bytes(hashlib.sha256(content).digest() + content)

    def save_overload(self, signature: Any, result: Any) -> None:
        with contextlib.suppress(OSError, ValueError):  # a full disk, or a folder that has gone
            super().save_overload(signature, result)
