"""Bad input of any size gets a short message."""

import tomllib
import tracemalloc
from pathlib import Path

import pytest
import tomli_w

import addams_env
from addams_agents import tournament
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


@pytest.mark.parametrize("value", [10**5000, "x" * 10**6], ids=["digits", "text"])
def test_an_enormous_value_gets_a_short_message(value):
    for option in ("players", "pickup"):
        with pytest.raises(AddamsError, match=option) as refusal:
            addams_env.game("card_game", **{option: value})
        assert len(str(refusal.value)) < 400
