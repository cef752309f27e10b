"""Every number that a command or a config file takes is refused when it is out of bounds."""

from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from addams_agents.cli import main
from addams_agents.training.config import load_config
from addams_env import AddamsError

RECORD = Path(__file__).parent / "data" / "records-v1" / "card_game_hand.jsonl"
OUT_OF_BOUNDS = ("-1", "nan", "inf", "9" * 30)
COMMANDS = {
    "train": "card_game_hand --out out",
    "exploit": "card_game_hand random --out out",
    "sweep": "card_game_hand --seeds 1 --out out",
    "benchmark": "--policy random --task five --out out",
    "evaluate": "card_game_hand random",
    "tournament": "card_game_hand random heuristic --out out",
    "play": "card_game_hand random random --out out",
    "record": "card_game_hand random --out out",
    "replay": "games.jsonl --gif out",
    "stats": "card_game_hand --plot out",
    "edition new": "out --seed 1",
}


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("games.jsonl").write_bytes(RECORD.read_bytes())


def assert_refused(command, setting):
    result = CliRunner().invoke(main, command, catch_exceptions=False)
    assert result.exit_code in (1, 2), command
    assert setting in result.stderr.replace("-", "_"), command
    assert not Path("out").exists(), command


@pytest.mark.parametrize("name", COMMANDS)
def test_a_commands_numbers(name):
    command = main
    for word in name.split():
        command = command.commands[word]
    flags = [
        p.opts[0]
        for p in command.get_params(click.Context(command))
        if p.type in (click.INT, click.FLOAT)
    ]
    assert flags
    for flag in flags:
        for value in OUT_OF_BOUNDS + ("0",) * (flag != "--seed"):
            setting = flag.removeprefix("--").replace("-", "_")
            assert_refused(f"{name} {COMMANDS[name]} {flag} {value}", setting)


@pytest.mark.parametrize("key", ["games", "precision", "seed", "chunk_games", "options.players"])
def test_a_tournament_configs_numbers(key):
    for value in OUT_OF_BOUNDS:
        text = f'game = "card_game"\npolicies = ["random", "heuristic"]\n{key} = {value}'
        Path("config.toml").write_text(text)
        assert_refused("tournament --config config.toml --out out", key.rpartition(".")[2])


def numeric_keys(table):
    for key, value in table.items():
        if isinstance(value, dict):
            yield from (f"{key}.{inner}" for inner in numeric_keys(value))
        elif isinstance(value, int | float):
            yield key


def test_a_recipes_numbers():
    keys = ["steps", *numeric_keys(load_config(game="card_game_hand").model_dump())]
    assert {"minutes", "learning.games", "options.hand_size"} < set(keys)
    for key in keys:
        for value in OUT_OF_BOUNDS:
            Path("recipe.toml").write_text(f'game = "card_game_hand"\n{key} = {value}')
            with pytest.raises(AddamsError, match=key.rpartition(".")[2]):
                load_config("recipe.toml")
