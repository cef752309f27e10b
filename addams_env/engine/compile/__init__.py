"""How functions get compiled by Numba, and how the result is cached on disk.

A `kernel` is called only from compiled code. `compiled` makes an entry point that Python can call.
Neither may allocate, which frees them from reference counting.
"""

import contextlib
import functools
import hashlib
import inspect
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.registry import CPUDispatcher

from addams_env.engine.compile.pipeline import Pipeline, SeparateArrays

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_KERNEL_OPTIONS = {**_OPTIONS, "no_cpython_wrapper": True}


class _Kernel(CPUDispatcher):
    """Widens small integer arguments to int64, so a kernel compiles once for all its callers."""

    def get_call_template(self, args: tuple[Any, ...], kws: dict[str, Any]) -> Any:
        return super().get_call_template(tuple(map(_widen, args)), kws)

    def __call__(self, *args: Any) -> None:
        raise TypeError(f"{self.py_func.__name__} is a kernel: only compiled code can call it")


def _widen(kind: Any) -> Any:
    kind = numba.types.unliteral(kind)
    is_small = isinstance(kind, numba.types.Integer) and kind.bitwidth < 64
    return numba.int64 if is_small else kind


def kernel(function: Function, pipeline: type[Pipeline] = Pipeline, **options: Any) -> Function:
    """Compile `function` when compiled code first calls it."""
    settings = {"nopython": True, "forceinline": False, **_KERNEL_OPTIONS, **options}
    return cast(Function, _Kernel(function, {}, settings, pipeline))


def inlined(function: Function) -> Function:
    """A kernel that is copied into its callers.

    Every kernel that serves more than one game must be one: Numba names a specialisation by a
    per-process counter, so two games cached by different processes could share a symbol.
    """
    return kernel(function, forceinline=True)


@functools.cache
def separate(function: Function) -> Function:
    """An inlined kernel that may assume that the arrays it is given don't overlap."""
    return kernel(function, SeparateArrays, forceinline=True)


def recipe(kernel: Any) -> tuple[Callable[..., Any], dict[str, Any]]:
    """A kernel's Python function, and the options of `numba.jit` that compile it the same way."""
    return kernel.py_func, {**kernel.targetoptions, "pipeline_class": Pipeline}


def rebound(function: Function, label: str, **names: Any) -> Function:
    """A copy of `function` with `label` added to its name, and other values for some globals."""
    name = f"{function.__name__}_{label}"
    copy = types.FunctionType(function.__code__, function.__globals__ | names, name)
    copy.__qualname__ = name
    return cast(Function, copy)


@functools.cache
def compiled(function: Function, *uses: Path, variant: str = "", nogil: bool = True) -> Function:
    """An entry point for `function`, cached on disk and by default run without the GIL.

    Numba's cache doesn't notice an edit to a callee in another file, so the cache entry is named
    after a digest of this folder, the function's own folder and the folders in `uses`. Give each
    set of argument types its own `variant`: processes that add to one entry at once can corrupt it.
    """
    folders = Path(__file__).parent, Path(inspect.getfile(function)).parent, *uses
    digest = hashlib.sha256(b"".join(map(_digest_sources, folders))).hexdigest()[:12]
    named = rebound(function, f"{variant}_{digest}")
    entry = numba.njit(named, nogil=nogil, pipeline_class=Pipeline, **_OPTIONS)
    with contextlib.suppress(RuntimeError):  # no writable folder: compile on every start
        entry.enable_caching()
    return cast(Function, entry)


@functools.cache
def _digest_sources(folder: Path) -> bytes:
    sources = (path.read_bytes() for path in sorted(folder.glob("*.py")))
    return hashlib.sha256(b"".join(sources)).digest()
