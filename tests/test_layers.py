"""Imports run one way inside both packages, and only their games/ folders know a game."""

import ast
import re
from pathlib import Path

import addams_env

ROOT = Path(__file__).parents[1]
# A module imports only from its own line and those above it. docs/development.md has this order.
LAYERS = {
    "addams_env": [
        "errors",
        "support",
        "engine",
        "options position game catalog",
        "rendering",
        "runtime",
        "seating text records",
        "adapters offline transitions openspiel textarena jax",
        "games",
        "",
    ],
    "addams_agents": [
        "errors planning",
        "games",
        "policies",
        "arena sb3 local_ray recording",
        "training solving stats",
        "attacks",
        "",
        "cli",
    ],
}
RANKS = {
    f"{package}.{name}".rstrip("."): rank
    for rank, (package, line) in enumerate(
        (p, line) for p, lines in LAYERS.items() for line in lines
    )
    for name in line.split(" ")
}
MODULES = {
    ".".join(path.relative_to(base).with_suffix("").parts).removesuffix(".__init__"): path
    for base, package in ((ROOT, "addams_env"), (ROOT / "agents", "addams_agents"))
    for path in (base / package).rglob("*.py")
}


def rank(module):
    homes = [home for home in RANKS if f"{module}.".startswith(f"{home}.")]
    return RANKS[max(homes, key=len)] if homes else -1


def imports(module):
    for node in ast.walk(ast.parse(MODULES[module].read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_no_module_imports_from_a_layer_above_it():
    assert [(m, used) for m in MODULES for used in imports(m) if rank(used) > rank(m)] == []


def test_every_module_has_a_layer():
    assert [m for m in MODULES if m not in LAYERS and rank(m) == RANKS[m.split(".")[0]]] == []


def test_generic_code_names_no_game():
    """Each package's front page lists the shipped games, and so does the command's."""
    front_pages = {"addams_env", "addams_agents.cli"}
    generic = [m for m in MODULES if ".games" not in m and m not in front_pages]
    named = re.compile("|".join([*addams_env.GAMES, r"games\.(cards|reunion)", '"edition"']))
    assert len(generic) > 50
    assert [m for m in generic if named.search(MODULES[m].read_text(encoding="utf-8"))] == []
