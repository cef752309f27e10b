"""How a compiled loop finds the kernels of a `Knowledge` or a `Planner`.

Numba sees only types, and a variant may have the very types of its parent. So a loop is also given
a tag: an empty record, whose one field is named after the kernels that it stands for.
"""

import functools
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from addams_env.engine.compile import dispatched, inlined
from addams_env.engine.compile.cache import digest, reach, source_of
from addams_env.game import Code

_TAGGED: dict[str, Any] = {}  # the kernels that each tag stands for
_CACHED: set[tuple[Any, ...]] = set()  # the games and folders whose loops are on disk


class Kernels(NamedTuple):
    tag: np.ndarray
    sources: tuple[Path | None, ...]  # their folders


def by_tag(name: str) -> Callable[..., Any]:
    """For compiled code: the kernel of that name, which now takes a tag before its arguments."""

    def call(tag: np.ndarray, *args: Any) -> Any:
        raise NotImplementedError

    call.__name__ = name
    return dispatched(call, lambda tag_type: _TAGGED[next(iter(tag_type.dtype.fields))])


@functools.cache
def kernels_of(owner: type, names: tuple[str, ...], code: Code) -> Kernels:
    """Those static methods of `owner`, for the game that has this code."""
    found = (getattr(owner, name) for name in names)
    return _kernels(names, tuple(getattr(each, "py_func", each) for each in found), code)


@functools.cache  # classes with the same kernels share their compiled code
def _kernels(names: tuple[str, ...], functions: tuple[Any, ...], code: Code) -> Kernels:
    sources, constants = reach(functions)
    sources += (source_of(by_tag),)
    # A cached loop is named after its game and folders alone, so a process can load only one.
    sources += (None,) * ((names, code, sources) in _CACHED)
    _CACHED.add((names, code, sources))
    places = [(Path(f.__code__.co_filename).name, f.__code__.co_firstlineno) for f in functions]
    label = digest(sources, repr((places, constants)))
    _TAGGED[label] = SimpleNamespace(**dict(zip(names, map(_after_tag, functions), strict=True)))
    return Kernels(np.zeros(0, [(label, np.int8)]), sources)


def _after_tag(function: Callable[..., Any]) -> Callable[..., Any]:
    body = inlined(function)
    return lambda tag, *args: body(*args)
