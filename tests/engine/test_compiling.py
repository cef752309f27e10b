"""The kernels that every game builds on, and all that we use of Numba beyond its public API."""

import ast
import functools
import importlib
import re
from pathlib import Path

import numba
import numpy as np
import pytest
from numba.core.caching import FunctionCache
from numba.core.compiler import Compiler, Flags
from numba.core.cpu import CPUTargetOptions
from numba.core.typed_passes import NopythonTypeInference

from addams_env.engine import fields

ROOT = Path(__file__).parents[2]
COMPILE = ROOT / "addams_env" / "engine" / "compile"
SOURCES = [path for folder in ("addams_env", "agents") for path in (ROOT / folder).rglob("*.py")]
GUARD, START = 7, 5


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            module = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            yield from (module + alias.name for alias in node.names)


def test_only_one_folder_imports_numba():
    users = {p.parent for p in SOURCES for name in imports(p) if re.match("numba|llvm", name)}
    assert users == {COMPILE}


def numbas_own():
    """Objects that Numba alone has made, by the names that they have in engine/compile/."""
    found = {}

    class Spy(Compiler):
        def compile_extra(self, function):
            result = super().compile_extra(function)
            found.update(state=self.state, call=next(iter(self.state.calltypes.values())))
            return result

    entry = numba.njit("int64(int64)", pipeline_class=Spy)(lambda number: number + 1)
    context = entry.targetctx
    return found | {
        "entry": entry,
        "context": context,
        "codegen": context.codegen(),
        "_Kernel": entry,
        "CheckedCache": FunctionCache(imports),
        "_UnsignedIndices": NopythonTypeInference(),
        "Pipeline": Compiler(entry.typingctx, context, None, (), None, Flags(), {}),
        "SeparateArrays": Compiler(entry.typingctx, context, None, (), None, Flags(), {}),
    }


def uses(tree):
    """Each chain such as `entry._cache`, and each method. A class's name stands for `self`."""
    for top in tree.body:
        is_class = isinstance(top, ast.ClassDef)
        for node in ast.walk(top):
            if isinstance(node, ast.Attribute):
                first, *rest = ast.unparse(node).split(".")
                yield top.name if is_class and first in ("self", "super()") else first, *rest
            elif is_class and node in top.body and isinstance(node, ast.FunctionDef):
                yield top.name, node.name


def test_every_name_of_numbas_that_we_read_assign_or_override_exists():
    """Assigning to a name that Numba has dropped would raise nothing, and change nothing."""
    objects, checked = numbas_own(), set()
    cache = objects["CheckedCache"]
    cache.load, cache.save = cache._cache_file.load, cache._cache_file.save  # ours is both
    for path in COMPILE.glob("*.py"):
        name = f"addams_env.engine.compile.{path.stem}".removesuffix(".__init__")
        known = vars(importlib.import_module(name)) | objects
        for first, *rest in uses(ast.parse(path.read_text(encoding="utf-8"))):
            if first in objects or first in ("numba", "cgutils", "serialize", "ir"):
                if all(map(str.isidentifier, rest)):
                    functools.reduce(getattr, rest, known[first])
                    checked.add(rest[-1])
            elif path.stem != "loans" and first != "_Code":  # which extend nothing of Numba's
                assert not re.match("_[a-z]", rest[0]), f"add {first} to numbas_own"
    assert checked >= {"_cache", "calltypes", "magic_tuple", "_py_func", "make_array", "noalias"}
    assert hasattr(CPUTargetOptions, "_nrt")


@numba.njit
def write_each_encoding(rows, width, number):
    fields.write_zeros(rows[0], START, width)
    fields.write_one_hot(rows[1], START, width, number - 1)
    fields.write_level(rows[2], START, width, number)
    fields.write_flags(rows[3], START, min(width, 64), -1 << number % 64)


@pytest.mark.parametrize("width", [0, 1, 7, 8, 9, 31, 32, 33, 64, 65, 300])
def test_a_writer_fills_its_field_at_any_width_and_nothing_beyond(width):
    places = np.arange(width)
    for number in range(width + 1):
        rows, expected = np.full((2, 4, width + 20), GUARD, np.int8)
        write_each_encoding(rows, width, number)
        expected[:3, START : START + width] = places * 0, places == number - 1, places < number
        expected[3, START : START + min(width, 64)] = places[:64] >= number % 64
        assert np.array_equal(rows, expected)
