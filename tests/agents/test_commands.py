"""What holds for every command: it checks its output and its policies before it works."""

import contextlib
import pickle
import resource
import sys
import types
from pathlib import Path

import pytest
from click.testing import CliRunner

from addams_agents import load_policy
from addams_agents.cli import main
from addams_env import random_policy

TRAINING = "card_game_hand --config small.toml"
COMMANDS = [
    "record card_game_hand {policy} --out {out}",
    "play card_game_hand {policy} {policy} --out {out}",
    "stats card_game_hand --policy {policy} --games 4 --plot {out}",
    "tournament card_game_hand {policy} heuristic --games 4 --out {out}",
    f"train {TRAINING} --opponents {{policy}} --out {{out}}",
    f"exploit {TRAINING} {{policy}} --games 4 --out {{out}}",
    f"sweep {TRAINING} --opponents {{policy}} --seeds 1 --games 4 --out {{out}}",
    "replay game.jsonl --gif {out}",
    "edition check --picture {out}",
    "edition new {out}",
]


def addams(command):
    return CliRunner().invoke(main, command, catch_exceptions=False)


@pytest.fixture(autouse=True)
def asked(tmp_path, monkeypatch):
    """The generators that the policy `spy:policy` was given."""
    given = []

    def policy(observations, masks, rng):
        given.append(rng)
        return random_policy(observations, masks, rng)

    monkeypatch.setitem(sys.modules, "spy", types.SimpleNamespace(policy=policy))
    monkeypatch.chdir(tmp_path)
    Path("small.toml").write_text(
        "steps = 64\nppo = {games = 16, rollout = 4}\nevaluation = {times = 1, games = 4}"
    )
    addams("record card_game_hand random --max-cycles 2 --out game.jsonl")
    return given


@contextlib.contextmanager
def files_of_at_most(size):
    """As on a full disk, a write then fails with an error that names no file."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("out", ["small.toml", "small.toml/new", "n" * 300], ids=lambda o: o[:14])
@pytest.mark.parametrize("command", COMMANDS)
def test_an_output_that_cannot_be_written_is_refused_before_any_work(command, out, asked):
    result = addams(command.format(policy="spy:policy", out=out))
    assert (result.exit_code, result.stdout, asked) == (1, "", [])
    assert result.stderr.startswith(f"Error: {out}")
    assert sorted(path.name for path in Path().iterdir()) == ["game.jsonl", "small.toml"]


@pytest.mark.parametrize("command", COMMANDS)
def test_a_full_disk_names_the_file_and_leaves_no_part_of_it(command):
    # With room first, or what it compiles could not be cached for the other tests' processes.
    assert addams(command.format(policy="random", out="first")).exit_code == 0
    with files_of_at_most(100):
        result = addams(command.format(policy="random", out="new"))
    assert result.exit_code == 1
    assert "new" in result.stderr and "File too large" in result.stderr
    assert not list(Path().rglob(".partial*"))


def test_a_run_whose_disk_filled_up_resumes():
    assert addams(f"train {TRAINING} --out first").exit_code == 0  # caches its code, as above
    with files_of_at_most(5000):
        assert "checkpoint.safetensors: File" in addams(f"train {TRAINING} --out run").stderr
    assert addams("train --resume run").exit_code == 0


def test_a_file_that_ends_early_is_no_bare_abort(monkeypatch):
    monkeypatch.setattr("addams_env.records.read_records", lambda _: pickle.loads(b""))
    assert "Error: a file or stream ended early" in addams("replay game.jsonl").stderr


@pytest.mark.parametrize("command", [*COMMANDS[:5], "evaluate card_game {policy} --games 4"])
def test_a_policys_generator_holds_no_seed_of_the_deals(command, asked):
    assert addams(command.format(policy="spy:policy", out="new") + " --seed 1234").exit_code == 0
    assert min(rng.bit_generator.seed_seq.entropy for rng in asked) > 2**128


@pytest.mark.parametrize("name", ["heuristic", "champion", "search"])
@pytest.mark.parametrize("command", [*COMMANDS[:7], "evaluate card_game_hand {policy}"])
def test_a_policy_made_for_other_options_is_refused(command, name):
    sys.modules["spy"].policy = load_policy(name, "card_game_hand")
    result = addams(command.format(policy="spy:policy", out="new") + " --hand-size 2")
    assert "spy:policy was made for hand_size 3, not 2" in result.stderr
    assert not Path("new").exists()
