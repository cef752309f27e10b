"""Imports run one way inside both packages, and only their games/ folders know a game."""

import ast
import graphlib
import re
from pathlib import Path

import pytest

import addams_env

ROOT = Path(__file__).parents[1]
# What lies at the top of each package, lowest first. Each imports only from the lines before its
# own, and no name here is a file inside a folder. docs/development.md has this order.
LAYERS = {
    "addams_env": [
        "errors",
        "support",
        "engine",
        "options",
        "position",
        "game",
        "catalog",
        "rendering",
        "runtime",
        "seating text records",
        "adapters offline transitions",
        "openspiel textarena jax games",
        "__init__",
    ],
    "addams_agents": [
        "errors local_ray",
        "planning",
        "games",
        "policies",
        "arena sb3 recording",
        "solving stats",
        "training",
        "attacks benchmark",
        "__init__",
        "cli",
    ],
}
RANKS = {
    (package, name): rank
    for rank, (package, line) in enumerate((p, each) for p in LAYERS for each in LAYERS[p])
    for name in line.split()
}
MODULES = {
    ".".join(path.relative_to(base).with_suffix("").parts).removesuffix(".__init__"): path
    for base, package in ((ROOT, "addams_env"), (ROOT / "agents", "addams_agents"))
    for path in (base / package).rglob("*.py")
}


def top_of(module):
    package, name, *_ = *module.split("."), "__init__"
    return package, name


def imports(source):
    """Also those inside functions, under TYPE_CHECKING, or by a name in a string."""
    found = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, "a relative import"
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            found |= {name if name in MODULES else node.module for name in names}
        elif isinstance(node, ast.Call) and "import" in ast.unparse(node.func):
            found |= {given.value for given in node.args if isinstance(given, ast.Constant)}
    return found & MODULES.keys()


IMPORTS = {module: imports(path.read_text(encoding="utf-8")) for module, path in MODULES.items()}


def test_no_module_imports_from_its_own_layer_or_a_higher_one():
    pairs = ((top_of(m), top_of(used), m) for m in MODULES for used in IMPORTS[m])
    assert [(m, used) for own, used, m in pairs if own != used and RANKS[used] >= RANKS[own]] == []


def test_the_layers_name_all_that_is_at_the_top():
    assert set(map(top_of, MODULES)) == set(RANKS)


def test_no_modules_import_each_other_in_a_circle():
    graphlib.TopologicalSorter(IMPORTS).prepare()


@pytest.mark.parametrize(
    "source",
    [
        "def f():\n    from addams_env.runtime import table",
        "if TYPE_CHECKING:\n    from addams_env.runtime.table import Table",
        "importlib.import_module('addams_env.runtime.table')",
        "import_extra('addams_env.runtime.table', 'render')",
    ],
)
def test_a_hidden_import_would_close_a_circle(source):
    with pytest.raises(graphlib.CycleError):
        graphlib.TopologicalSorter(IMPORTS | {"addams_env.game": imports(source)}).prepare()


def test_nothing_asks_what_class_a_policy_is():
    """Only the contract's own door does, in `as_policy`. Telling a name from a policy is fine."""
    asking = re.compile(
        r"\b(?:type|isinstance|hasattr)\((?:\w+\.)*_?(?:policy|victim|teacher)\b(?!, str)"
    )
    assert [m for m, path in MODULES.items() if asking.search(path.read_text("utf-8"))] == []


def test_generic_code_names_no_game():
    """Each package's front page lists the shipped games, and so does the command's."""
    front_pages = {"addams_env", "addams_agents.cli"}
    generic = [m for m in MODULES if ".games" not in m and m not in front_pages]
    named = re.compile("|".join([*addams_env.GAMES, r"games\.(cards|reunion)", '"edition"']))
    assert len(generic) > 50
    assert [m for m in generic if named.search(MODULES[m].read_text(encoding="utf-8"))] == []
