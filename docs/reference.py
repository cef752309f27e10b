"""Writes docs/reference.md from the code's own signatures and docstrings. `make docs` runs it."""

import functools
import importlib
import inspect
import typing
from pathlib import Path

import click

import addams_agents
import addams_env
from addams_agents.cli import main
from addams_env.support.files import write_file

PAGE = Path(__file__).with_name("reference.md")
INTRODUCTION = """# Reference

The public names, as `make docs` writes them from the code. `help(name)` and `addams COMMAND --help`
say more. [Your own game](variants.md) has the names for writing rules.
"""
MODULES = {
    "addams_env": addams_env.__all__,
    "addams_env.records": [
        "Record",
        "RecordError",
        "read_records",
        "write_records",
        "replay",
        "verify",
        "verify_all",
    ],
    "addams_env.transitions": ["TransitionCollector", "Transitions"],
    "addams_env.offline": ["export_minari"],
    "addams_env.openspiel": ["load_game", "as_bot"],
    "addams_env.jax": ["make", "keys_of", "Env", "State"],
    "addams_agents": addams_agents.__all__,
    "addams_agents.sb3": ["AddamsVecEnv"],
    "addams_agents.recording": ["record_games"],
    "addams_agents.solving.openspiel": ["from_openspiel", "to_openspiel"],
    "addams_agents.local_ray": ["local_ray"],
    "addams_agents.training.config": ["load_config"],
    "addams_agents.training.trainer": ["train", "updates", "resume", "load_learner"],
    "addams_agents.training.learner": ["Learner"],
    "addams_agents.training.experience": ["Decisions", "Experience"],
}
VALUES = {  # they have no docstring of their own
    "GAMES": "The names of the shipped games.",
    "Policy": "The type of `policy(observations, action_masks, rng)`, which returns actions.",
}
# Classes whose methods users call. The others are made for them, or are described by their pages.
WITH_MEMBERS = {
    "Batch",
    "Table",
    "Node",
    "Turns",
    "Record",
    "TransitionCollector",
    "Learner",
    "Experience",
}
FOR_ADAPTERS = {"dealt_by", "is_action", "latest_events", "observe_all", "observe_as"}


def summary(item):
    """The first paragraph of its own docstring."""
    text = inspect.cleandoc(item.__doc__ or "").partition("\n\n")[0]
    return " ".join(text.split()).replace("|", "\\|")


def call(name, function):
    """Without `self` and the annotations, which read differently in each version of Python."""
    given = inspect.signature(function).parameters.values()
    bare = [p.replace(annotation=p.empty) for p in given if p.name not in ("self", "cls")]
    return f"`{name}{inspect.Signature(bare)}`"


def members(owner, kind):
    ours = [base for base in kind.__mro__[::-1] if base.__module__.startswith("addams")]
    for name, member in {k: v for base in ours for k, v in vars(base).items()}.items():
        member = getattr(member, "__func__", member)
        if name.startswith("_") or name in FOR_ADAPTERS or not member.__doc__:
            continue
        if inspect.isfunction(member):
            yield call(f"{owner}.{name}", member), summary(member)
        elif isinstance(member, property | functools.cached_property):
            yield f"`{owner}.{name}`", summary(member)


def entries(module, names):
    for name in sorted(names, key=str.lower):
        item = getattr(importlib.import_module(module), name)
        if name in VALUES:
            yield f"`{name}`", VALUES[name]
        elif not inspect.isclass(item):
            yield call(name, item), summary(item)
        else:
            is_record = issubclass(item, tuple)
            fields = f"({', '.join(typing.get_type_hints(item))})" if is_record else ""
            yield f"`{name}{fields}`", summary(item)
            yield from members(name, item) if name in WITH_MEMBERS else ()


def commands():
    context = click.Context(main)
    for name in main.list_commands(context):
        yield f"`addams {name}`", main.get_command(context, name).get_short_help_str(200)


def section(title, rows):
    lines = "".join(f"| {name} | {words} |\n" for name, words in rows)
    return f"## {title}\n\n| name | what it is |\n| --- | --- |\n{lines}"


def page():
    modules = (section(f"`{name}`", entries(name, names)) for name, names in MODULES.items())
    return "\n".join([INTRODUCTION, section("Commands", commands()), *modules])


if __name__ == "__main__":
    write_file(PAGE, page(), replace=True)
