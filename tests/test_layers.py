"""Imports run one way: core, games, engine, adapters, agents, command line."""

import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
LAYERS = [
    ("addams_env.errors", "addams_env.checks", "addams_env.extras", "addams_env.files"),
    ("addams_env",),
    ("addams_agents",),
    ("addams_agents.cli",),
]
MODULES = {
    ".".join(path.relative_to(base).with_suffix("").parts): path
    for base, package in ((ROOT, "addams_env"), (ROOT / "agents", "addams_agents"))
    for path in (base / package).rglob("*.py")
}


def layer(module):
    homes = {home: n for n, layer in enumerate(LAYERS) for home in layer}
    inside = [home for home in homes if f"{module}.".startswith(f"{home}.")]
    return homes[max(inside, key=len)] if inside else -1


def imports(module):
    for node in ast.walk(ast.parse(MODULES[module].read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_no_module_imports_from_a_layer_above_it():
    upward = [(m, used) for m in MODULES for used in imports(m) if layer(used) > layer(m)]
    assert upward == []


@pytest.mark.parametrize("generic", ["addams_env.engine", "addams_env.adapters"])
def test_the_engine_and_adapters_name_no_game(generic):
    used = [name for module in MODULES if module.startswith(generic) for name in imports(module)]
    assert used
    assert not [name for name in used if name.startswith("addams_env.games")]
