"""Bad input of any size gets a short message."""

import tomllib
import tracemalloc
from pathlib import Path

import gymnasium
import pytest
import tomli_w
from hypothesis import given, settings
from hypothesis import strategies as st

import addams_env
from addams_agents import evaluate, load_policy, tournament
from addams_agents.arena.config import read_config
from addams_agents.training.config import load_config
from addams_env import AddamsError, load_edition

CONFIGS = Path(__file__).parents[1] / "configs"
DEEP_KEY = ".".join("a" * 31)
EXTREMES = {
    "nan": "nan",
    "digits": "0x" + "f" * 5000,
    "long": f'"{"x" * 5000}"',
    "null": r'"a\u0000b"',
    "lists": "[" * 400 + "]" * 400,
    "tables": f"{{{DEEP_KEY} = " * 40 + "1" + "}" * 40,
}
READERS = {
    "midnight_crypt.toml": (load_edition, ["race_length", "board", "guest_cards.Lois"]),
    "champions/family_reunion-4p.toml": (
        load_config,
        ["game", "steps", "options.players", "options.edition"],
    ),
    "tournament.toml": (
        lambda path: tournament(**read_config(path)),
        ["game", "games", "seed", "options.players", "options.edition", "policies.random"],
    ),
}


def test_unknown_game_suggests_the_nearest():
    with pytest.raises(AddamsError, match="Did you mean 'family_reunion'"):
        addams_env.env("family_renion")


@pytest.mark.parametrize("extreme", EXTREMES)
@pytest.mark.parametrize("sample", READERS)
def test_an_extreme_value_in_a_toml_file_is_refused(sample, extreme, tmp_path):
    read, keys = READERS[sample]
    for key in keys:
        content = tomllib.loads((CONFIGS / sample).read_text())
        table, _, name = key.rpartition(".")
        content.get(table, content)[name] = "HERE"
        text = tomli_w.dumps(content).replace('"HERE"', EXTREMES[extreme])
        (tmp_path / "file.toml").write_text(text)
        with pytest.raises(AddamsError):
            read(tmp_path / "file.toml")


@pytest.mark.parametrize("part", ["a", ' "a\\"." ', "'.'"])
def test_a_long_dotted_key_is_refused_before_it_takes_memory(part, tmp_path):
    (tmp_path / "file.toml").write_text(".".join([part] * 3000) + " = 1")
    tracemalloc.start()
    with pytest.raises(AddamsError, match="nested more than 32 deep"):
        load_edition(tmp_path / "file.toml")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1_000_000


ARGUMENTS = {
    "players": lambda value: addams_env.game("card_game", players=value),
    "pickup": lambda value: addams_env.game("card_game", pickup=value),
    "opponents": lambda value: gymnasium.make("addams/card_game-v0", opponents=value),
    "policy": lambda value: load_policy(value, "card_game"),
    "policies": lambda value: tournament("card_game", value),
    "precision": lambda value: evaluate("card_game", "random", precision=value),
    "adjust_luck": lambda value: evaluate("card_game", "random", adjust_luck=value),
}


@pytest.mark.parametrize("value", [10**5000, "x" * 10**6], ids=["digits", "text"])
@pytest.mark.parametrize("argument", ARGUMENTS)
def test_an_enormous_value_gets_a_short_message(argument, value):
    with pytest.raises(AddamsError, match=argument) as refusal:
        ARGUMENTS[argument](value)
    assert len(str(refusal.value)) < 400


@pytest.mark.parametrize("policies", ['"random"', "[1, 2]", "{ a = 1 }", '{ a = [["random"]] }'])
def test_policies_of_the_wrong_form_are_told_the_right_ones(policies, tmp_path):
    (tmp_path / "file.toml").write_text(f'game = "card_game"\npolicies = {policies}')
    with pytest.raises(AddamsError, match=r"file\.toml: policies: must be a list of names, or"):
        read_config(tmp_path / "file.toml")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("configs")


WORDS = st.sampled_from([*addams_env.GAMES, "random", "players", "edition", "games", "", "."])
JUNK = st.recursive(
    WORDS | st.integers(-2, 9) | st.integers() | st.floats() | st.booleans() | st.dates(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=4,
)


def damaged(config, data):
    """The text of a config with one value, at any depth, removed or replaced."""
    holder = config
    while isinstance(holder[key := data.draw(st.sampled_from(list(holder)))], dict):
        if data.draw(st.integers(0, 3)) == 3:
            break
        holder = holder[key]
    if data.draw(st.integers(0, 3)) == 3:
        del holder[key]
    else:
        holder[key] = data.draw(JUNK)
    return tomli_w.dumps(config)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.data())
def test_a_damaged_recipe_is_refused_by_name_or_else_means_the_same_once_saved(folder, data):
    recipe = load_config(game="card_game_hand").model_dump(exclude_none=True)
    (folder / "recipe.toml").write_text(damaged(recipe, data))
    try:
        config = load_config(folder / "recipe.toml")
    except AddamsError as error:
        assert "recipe.toml: " in str(error) or "nothing to learn" in str(error)
    else:
        (folder / "recipe.toml").write_text(tomli_w.dumps(config.model_dump(exclude_none=True)))
        assert load_config(folder / "recipe.toml") == config


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.data())
def test_a_damaged_tournament_config_is_refused_briefly_or_else_plays(folder, data):
    def stop(done, total):
        raise KeyboardInterrupt

    config = {
        **{"game": "family_reunion", "options": {"players": 3, "max_cycles": 20}},
        **{"policies": {"a": "random", "b": ["random", "heuristic"]}, "mixed": True},
        **{"games": 9, "precision": 0.2, "seed": 1, "chunk_games": 3, "adjust_luck": False},
    }
    (folder / "config.toml").write_text(damaged(config, data))
    with pytest.raises((AddamsError, KeyboardInterrupt)) as ending:
        tournament(**read_config(folder / "config.toml"), threads=1, progress=stop)
    assert len(str(ending.value)) < 1000
