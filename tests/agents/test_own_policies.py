"""A mistake in a user's own policy gets a message that names it, from every command."""

import sys
import types

import pytest
from click.testing import CliRunner

from addams_agents import evaluate
from addams_agents.cli import main
from addams_env import random_policy

MISTAKES = """
def one_argument(observation):
    return 0

def ragged(observations, masks, rng):
    return [[1], [1, 2]]
"""


@pytest.mark.parametrize("name", ["mistakes:one_argument", "mistakes:ragged"])
@pytest.mark.parametrize(
    "command",
    [
        "record card_game_hand {0} --out games.jsonl",
        "stats card_game_hand --policy {0} --games 4",
        "play card_game_hand {0} {0}",
        "train card_game_hand --opponents {0} --steps 1 --out run",
    ],
)
def test_a_failing_policy_is_named(tmp_path, monkeypatch, command, name):
    (tmp_path / "mistakes.py").write_text(MISTAKES)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    result = CliRunner().invoke(main, command.format(name), catch_exceptions=False)
    assert result.exit_code == 1
    assert f"policy {name} failed" in result.stderr


def test_a_name_from_a_notebook_plays_and_has_no_digest(monkeypatch):
    notebook = types.ModuleType("notebook")
    notebook.policy = random_policy
    monkeypatch.setitem(sys.modules, "notebook", notebook)
    assert evaluate("card_game_hand", "notebook:policy", games=2).policy["digest"] is None
