"""All that works below Python. Nothing outside this folder imports Numba or LLVM.

A `kernel` is called only from compiled code. `compiled` makes an entry point that Python can call.
Neither may allocate, which frees them from reference counting.
"""

import contextlib
import functools
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.registry import CPUDispatcher
from numba.extending import overload

from addams_env.engine.compile.cache import CheckedCache, digest, source_of
from addams_env.engine.compile.pipeline import Pipeline, SeparateArrays
from addams_env.errors import AddamsError

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_KERNEL_OPTIONS = {**_OPTIONS, "nopython": True, "no_cpython_wrapper": True}
_ENGINE = Path(__file__).parent, Path(__file__).parents[1], Path(__file__).parents[2] / "runtime"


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
    settings = {"forceinline": False, **_KERNEL_OPTIONS, **options}
    return cast(Function, _Kernel(function, {}, settings, pipeline))


def inlined(function: Function) -> Function:
    """A kernel that is copied into its callers, where it sees any compiled-in rules.

    A kernel that takes the bare states of several games must be one: Numba names a record's type
    by a per-process counter, so two games cached by different processes could share a symbol.
    """
    return kernel(function, forceinline=True)


def separate(function: Function) -> Function:
    """An inlined kernel that may assume that the arrays it is given don't overlap."""
    return kernel(function, SeparateArrays, forceinline=True)


def dispatched(declared: Function, owner_of: Callable[[Any], type]) -> Function:
    """Compiled calls of `declared` go to the attribute of that name on a class, if there is one.

    `owner_of` finds that class from the Numba type of the call's first argument.
    """
    options = {**_KERNEL_OPTIONS, "forceinline": True, "pipeline_class": Pipeline}

    @overload(declared, jit_options=options, strict=False)
    def choose(first: Any, *args: Any) -> Any:
        found = getattr(owner_of(first), declared.__name__, declared)
        return getattr(found, "py_func", found)

    return declared


@functools.cache
def compiled(
    function: Function,
    sources: tuple[Path | None, ...] = (),
    label: str = "",
    nogil: bool = True,
    pipeline: type[Pipeline] = Pipeline,
) -> Function:
    """An entry point for `function`, cached on disk and by default run without the GIL.

    Numba's cache doesn't notice an edit to a callee in another file, so the entry is named after a
    digest of the engine, the function's own folder and `sources`. `label` must tell apart all else
    that the code depends on, such as the game. Code with no source file isn't cached.
    """
    if numba.config.DISABLE_JIT:
        raise AddamsError("addams_env can't run with NUMBA_DISABLE_JIT set: its rules are compiled")
    sources = *_ENGINE, source_of(function), *sources
    code, names, cells = function.__code__, function.__globals__, function.__closure__
    named = types.FunctionType(code, names, function.__name__, None, cells)
    named.__qualname__ = f"{function.__name__}_{digest(sources, label)}"
    entry = numba.njit(named, nogil=nogil, pipeline_class=pipeline, **_OPTIONS)
    if None not in sources:
        with contextlib.suppress(RuntimeError):  # no writable folder: compile on every start
            entry._cache = CheckedCache(named)
    return cast(Function, entry)


def unchecked(entry: Any, *examples: Any) -> Callable[..., Any]:
    """An entry point that skips Numba's slow check of types. It takes only those of `examples`."""
    return entry.compile(tuple(map(numba.typeof, examples)))
