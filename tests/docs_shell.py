"""Runs one command of the docs, with its long jobs cut down. Usage: docs_shell.py COMMAND...

Installing and `make` can't run inside a test, so those are checked against the project's files.
"""

import re
import runpy
import sys
import tomllib
from pathlib import Path
from unittest import mock

ROOT = Path(__file__).parents[1]
SMALL = {"--games": "12", "--seeds": "2", "--minutes": "0.02", "--steps": "4096"}
SMALL_TRAINING = [
    "learning.games=64",
    "learning.rollout=8",
    "evaluation.times=1",
    "evaluation.games=12",
]


def cut_down(words):
    """The same command, with only its sizes changed."""
    from addams_agents.cli import main
    from addams_agents.games.suite import SUITE

    words = [SMALL.get(flag, word) for flag, word in zip(["", *words], words, strict=False)]
    command = next((main.commands[word] for word in words if word in main.commands), main)
    flags = {flag for option in command.params for flag in option.opts}
    if "--games" in flags and not {"--games", "--exact", "--help"} & set(words):
        words += ["--games", SMALL["--games"]]
    if "--minutes" in flags and not {"--minutes", "--steps", "--exact"} & set(words):
        words += ["--steps", SMALL["--steps"]]
    if "--task" in flags:
        SUITE.update({name: task._replace(steps=4096) for name, task in SUITE.items()})
        words += ["--task", "five"] * ("--task" not in words) + ["--seeds", "1"]
    if "--set" in flags and "--resume" not in words:
        words += [f"--set={change}" for change in SMALL_TRAINING]
    return words


def addams(*words):
    from addams_agents.cli import main

    if "benchmark" in words:
        from addams_agents.games.suite import SUITE

        five = SUITE["five"]._replace(steps=int(SMALL["--steps"]))
        with mock.patch.dict(SUITE, {"five": five}, clear=True):
            main(cut_down(words))
    if "--window" not in words:
        main(cut_down(words))
    import pygame

    closing = pygame.event.Event(pygame.QUIT)
    with (
        mock.patch("addams_env.rendering.window.has_screen", return_value=True),
        mock.patch("pygame.event.get", return_value=[closing]),
    ):
        main(words)


def make(*targets):
    assert set(targets) <= set(re.findall(r"(?m)^([\w-]+):", (ROOT / "Makefile").read_text()))


def pip(action, *packages):
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"][
        "optional-dependencies"
    ]
    assert action == "install"
    for asked in re.findall(r"\.\[(.*?)\]", " ".join(packages)):
        assert set(asked.split(",")) <= set(extras)


def python(script, *arguments):
    """The examples need their own frameworks, and `make integrations` runs every one."""
    assert Path(script).is_file()
    if not script.startswith("examples/"):
        sys.argv = [script, *arguments]
        runpy.run_path(script, run_name="__main__")


def source(script):
    assert script == ".venv/bin/activate"


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
