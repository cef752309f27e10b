"""The disk cache of compiled code. Whatever goes wrong with it only costs compiling again."""

import contextlib
import functools
import hashlib
import os
import pickle
import sys
import types
import uuid
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core import serialize
from numba.core.caching import FunctionCache
from numba.core.registry import CPUDispatcher

from addams_env.support.files import atomic_write

_NAME_DIGITS = 16
_CHECKSUM_BYTES = hashlib.sha256().digest_size


def source_of(function: Any) -> Path | None:
    """The folder of the file that defines a function or kernel. None in a notebook."""
    file = Path(function.__code__.co_filename)
    return file.absolute().parent if file.is_file() else None


def reach(kernels: Iterable[Any]) -> tuple[tuple[Path | None, ...], str]:
    """The folders of these kernels and of all that they call, and the constants that they read.

    Numba compiles a global in, and its value may come from a flag or a file as well as from code.
    """
    functions: list[Any] = []
    constants = hashlib.sha256()

    def visit(value: Any) -> None:
        value = value.py_func if isinstance(value, CPUDispatcher) else value
        if isinstance(value, tuple):
            for part in value:
                visit(part)
        elif isinstance(value, int | float | str | np.generic | np.ndarray):
            constants.update(repr((np.shape(value), np.asarray(value).tolist())).encode())
        elif isinstance(value, types.FunctionType) and value not in functions:
            functions.append(value)
            visit(_named_by(value))

    visit(tuple(kernels))
    return tuple(dict.fromkeys(map(source_of, functions))), constants.hexdigest()


def _named_by(function: types.FunctionType) -> tuple[Any, ...]:
    """Its defaults, the outer variables that it uses, and what it takes from any module."""
    names = function.__code__.co_names
    found = [*(function.__defaults__ or ()), *map(function.__globals__.get, names)]
    found += [cell.cell_contents for cell in function.__closure__ or ()]
    modules = [value for value in found if isinstance(value, types.ModuleType)]
    return *found, *(vars(module).get(name) for module in modules for name in names)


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
        # Code from a file that was run, and not imported, names a module that doesn't exist.
        with contextlib.suppress(OSError, ImportError):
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
