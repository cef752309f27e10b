"""The API reference and `--help` are whole."""

import inspect
import pkgutil
import re
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

import addams_agents
import addams_env
from addams_agents.cli import main

PAGES = (Path(__file__).parents[1] / "docs" / "api").glob("*.rst")
LISTED = re.findall(
    r"\.\. auto\w+:: ([\w.]+).*\n(   :members:\n)?", "".join(map(Path.read_text, PAGES))
)


def test_the_reference_lists_every_exported_name():
    exported = {f"{p.__name__}.{name}" for p in (addams_env, addams_agents) for name in p.__all__}
    not_documentable = {"addams_env.GAMES", "addams_env.Policy"}  # docs/api.md describes these
    assert exported - dict(LISTED).keys() == not_documentable


def unexplained(function, text):
    """The arguments that the text never names."""
    arguments = inspect.signature(function).parameters.values()
    named = (a.name for a in arguments if a.kind not in (a.VAR_KEYWORD, a.VAR_POSITIONAL))
    return [name for name in named if name not in ("self", "cls") and name not in text]


@pytest.mark.slow
def test_docstrings_explain_every_argument():
    faults = {}
    for name, has_members in LISTED:
        item = pkgutil.resolve_name(name)
        assert item.__doc__, name
        if inspect.isfunction(item):
            faults[name] = unexplained(item, item.__doc__)
        for method, member in vars(item).items() if has_members else ():
            member = getattr(member, "__func__", member)
            if inspect.isfunction(member) and member.__doc__ and not method.startswith("_"):
                faults[f"{name}.{method}"] = unexplained(member, member.__doc__ + item.__doc__)
    assert not {name: arguments for name, arguments in faults.items() if arguments}


def commands_under(group):
    for command in group.commands.values():
        yield command
        yield from commands_under(command) if isinstance(command, click.Group) else ()


@pytest.mark.parametrize("words", [[], ["edition"]])
def test_no_commands_summary_is_cut_off(words):
    shown = CliRunner().invoke(main, [*words, "--help"], terminal_width=78).output
    summaries = shown.partition("Commands:\n")[2].splitlines()
    assert summaries
    assert [line for line in summaries if line.endswith("...") or not line.endswith(".")] == []


def test_every_option_has_help():
    options = ((c.name, p) for c in commands_under(main) for p in c.params)
    assert [(c, p.name) for c, p in options if isinstance(p, click.Option) and not p.help] == []
