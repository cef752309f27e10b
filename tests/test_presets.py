"""A task's name works wherever a game's does."""

import json

import gymnasium
import pettingzoo
import pytest
from click.testing import CliRunner

import addams_env
from addams_agents.cli import main
from addams_agents.training.config import load_config
from addams_env import AddamsError, catalog

FIVE = addams_env.game("card_game_hand", deck="2-1-1-1", hand_size=2, max_cycles=3)


def test_every_interface_takes_a_tasks_name():
    made = [
        addams_env.env("five"),
        addams_env.parallel_env("Five"),
        addams_env.batch("five", 2),
        addams_env.Table("five"),
        gymnasium.make("addams/five-v0").unwrapped,
        pettingzoo.make("aec", "addams/five-v0").unwrapped,
    ]
    assert [each.game for each in made] == [FIVE] * len(made)
    assert load_config(game="five").build_game() == FIVE
    printed = CliRunner().invoke(main, "evaluate five random --games 2 --json").stdout
    assert json.loads(printed)["settings"]["options"] == FIVE.json_options()


def test_given_options_override_the_tasks():
    longer = addams_env.game(FIVE, max_cycles=4)
    assert addams_env.game("five", max_cycles=4) == longer
    assert load_config(game="five", options={"max_cycles": 4}).build_game() == longer


def test_a_recipe_for_a_game_fits_its_tasks_and_one_for_a_task_fits_no_other(tmp_path):
    (recipe := tmp_path / "recipe.toml").write_text('game = "card_game_hand"\noptions.players = 4')
    assert load_config(recipe, game="five").build_game() == FIVE
    recipe.write_text('game = "five"')
    assert load_config(recipe).build_game() == FIVE
    with pytest.raises(AddamsError, match="a recipe for five, not seven"):
        load_config(recipe, game="seven")


def test_a_registered_game_keeps_a_name_that_a_task_has(monkeypatch):
    monkeypatch.setitem(catalog.REGISTERED, "five", catalog.game_class("card_game"))
    assert addams_env.game("five").name == "card_game"


def test_a_mistyped_task_is_suggested():
    with pytest.raises(AddamsError, match="Did you mean 'seven'"):
        addams_env.game("sevn")
