"""The kernels that every game builds on, and all that we use of Numba beyond its public API."""

import ast
import importlib
import re
from pathlib import Path

import numba
import numpy as np
import pytest

from addams_env.engine import fields

ROOT = Path(__file__).parents[2]
COMPILE = ROOT / "addams_env" / "engine" / "compile"
SOURCES = [path for folder in ("addams_env", "agents") for path in (ROOT / folder).rglob("*.py")]
PAGE = (ROOT / "docs" / "development.md").read_text(encoding="utf-8")
LISTED = re.findall(r"`(numba\.core[\w.]+)`", PAGE)
GUARD, START = 7, 5


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            module = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            yield from (module + alias.name for alias in node.names)


def test_only_one_folder_imports_numba_and_its_private_imports_are_listed():
    used = {
        (p.parent, name) for p in SOURCES for name in imports(p) if re.match("numba|llvm", name)
    }
    assert {folder for folder, _ in used} == {COMPILE}
    assert {name for _, name in used if name.startswith("numba.core")} <= set(LISTED)


@pytest.mark.parametrize("name", LISTED)
def test_a_listed_private_name_exists(name):
    _, _, module, *attributes = name.split(".")
    found = importlib.import_module(f"numba.core.{module}")
    for attribute in attributes:
        found = getattr(found, attribute)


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
