"""A game's option can't share its name with any argument that is given beside options."""

import ast
from pathlib import Path

import pydantic
import pytest

import addams_env
from addams_agents.cli import main
from addams_agents.cli.options import GameCommand
from addams_agents.training.schema import Config
from addams_env import catalog
from addams_env.games.cards.game import CardGameHand, HandOptions

ROOT = Path(__file__).parents[1]


def keywords():
    """Of each function that takes `**options`, or splits them from its `**settings`."""
    for path in (*ROOT.glob("addams_env/**/*.py"), *ROOT.glob("agents/addams_agents/**/*.py")):
        if {"engine", "cli"} & set(path.relative_to(ROOT).parts):  # their `options` are others
            continue
        nodes = ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        for node in (node for node in nodes if isinstance(node, ast.FunctionDef)):
            names = {name.id for name in ast.walk(node) if isinstance(name, ast.Name)}
            if node.args.kwarg and "options" in names and node.args.kwarg.arg != "overrides":
                yield from (arg.arg for arg in (*node.args.args, *node.args.kwonlyargs))


def flags():
    yield "help"
    for command in main.commands.values():
        for param in command.params if isinstance(command, GameCommand) else ():
            spelled = (f[2:] for f in (*param.opts, *param.secondary_opts) if f.startswith("--"))
            if not type(param).__module__.startswith("addams"):  # which is a game's own flag
                yield from (param.name, *(flag.replace("-", "_") for flag in spelled))


def test_the_reserved_names_are_those_of_the_real_signatures():
    used = {*keywords(), *flags(), *Config.model_fields}
    assert used >= {"nodes", "init", "learner", "resume", "unseen", "autoreset"}
    assert used == catalog.RESERVED


@pytest.mark.parametrize("option", ["nodes", "resume", "unseen"])
def test_an_option_with_a_reserved_name_is_refused(option):
    options = pydantic.create_model("Clashing", __base__=HandOptions, **{option: (int, 0)})
    kind = type(CardGameHand)("Mine", (CardGameHand,), {"name": "mine", "options_type": options})
    with pytest.raises(addams_env.AddamsError, match=f"can't have an option called {option}"):
        addams_env.register_game(kind)
