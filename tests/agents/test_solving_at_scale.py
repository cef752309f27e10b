"""Exact answers keep each observation once, and stay within the memory that is free."""

import subprocess
import sys

import numpy as np
import pytest

import addams_env
from addams_agents import exploit_exactly, solve
from addams_agents.policies import recall, tabular
from addams_agents.solving import answers, limits
from addams_agents.solving.numbering import Numbering
from addams_env import AddamsError, BasePolicy
from addams_env.runtime import explicit

PICKUP = addams_env.game("card_game_pickup", deck="2-2-2-1", max_cycles=8)
LARGE = "card_game_pickup --deck 3-3-3-2 --max-cycles 8"


class Noting(BasePolicy):
    def __init__(self):
        self.shown = []

    def probabilities(self, observations, action_masks):
        self.shown += map(bytes, observations)
        return action_masks / action_masks.sum(axis=1, keepdims=True)


def test_a_policy_is_asked_about_each_observation_once_and_the_tree_is_walked_once(monkeypatch):
    result = exploit_exactly(PICKUP, policy := Noting())
    assert (result.information_sets, result.histories) == (41_838, 87_383)
    assert len(policy.shown) == len(set(policy.shown)) < result.information_sets / 2
    monkeypatch.delattr(explicit, "follow")
    again = exploit_exactly("card_game_pickup", "random", deck=(2, 2, 2, 1), max_cycles=8)
    assert again.nash_conv == result.nash_conv == pytest.approx(0.317, abs=5e-4)


def test_records_are_numbered_as_a_dictionary_numbers_them():
    record, rng = np.dtype([("first", np.int64), ("second", np.int64)]), np.random.default_rng(0)
    numbering, known = Numbering(record), {}
    for size in 0, 1, 5, 3000, 0, 20_000, 7:
        records = rng.integers(-70, 70, (size, 2)).ravel().view(record)
        wanted = [known.setdefault(each, len(known)) for each in records.tolist()]
        assert numbering.add(records).tolist() == wanted
    assert numbering.finish().tolist() == list(known)


def test_equal_hashes_merge_no_choices_that_look_different_and_make_no_table(monkeypatch):
    """With no hash of observations or events, what is left still tells these choices apart."""
    game = addams_env.game(PICKUP, max_cycles=1)
    wanted = exploit_exactly(game, "random")
    monkeypatch.setattr(answers, "LAST_TREE", {})
    for name in "recall_logs", "recall_observations":
        monkeypatch.setattr(recall, name, lambda *_: None)
    found = exploit_exactly(game, "random")
    assert found.information_sets == wanted.information_sets > 2
    with pytest.raises(AddamsError, match="same hash"):
        repr(found.best_response)


def test_solving_needs_more_memory_than_measuring(monkeypatch):
    monkeypatch.setattr(limits, "free_bytes", lambda: 10**8)
    assert exploit_exactly(PICKUP, "random").nash_conv > 0
    with pytest.raises(AddamsError, match=r"needs about 0\.13 GB of memory, and 0\.10 GB is free"):
        solve(PICKUP)


@pytest.mark.parametrize(
    ("line", "file"),
    [
        ("0::/slurm/job/step", "slurm/job/memory.max"),
        ("0::/", "memory.max"),
        ("4:memory:/slurm/job", "memory/slurm/job/memory.limit_in_bytes"),
        ("4:memory:/docker/id", "memory/memory.limit_in_bytes"),
    ],
)
def test_the_limit_of_any_control_group_above_us_counts(line, file, monkeypatch, tmp_path):
    monkeypatch.setattr(limits, "_GROUPS", tmp_path)
    monkeypatch.setattr(limits, "_OWN_GROUPS", tmp_path / "own")
    (tmp_path / "own").write_text(f"1:cpu:/other\n{line}\n")
    (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / file).write_text("max\n")
    assert limits.free_bytes() > 10**6
    (tmp_path / file).write_text("1000000\n")
    assert limits.free_bytes() <= 10**6


def test_a_table_that_could_not_be_opened_again_is_not_saved(monkeypatch, tmp_path):
    monkeypatch.setattr(tabular, "MAX_BYTES", 1000)
    with pytest.raises(AddamsError, match="a file may have 1,000"):
        exploit_exactly(PICKUP, "random").policy.save(tmp_path / "table")
    assert not list(tmp_path.iterdir())


def addams_in_4_gb(words):
    command = f"ulimit -v {4 * 10**9 // 1024} && {sys.executable} -m addams_agents.cli {words}"
    return subprocess.run(command, shell=True, capture_output=True, text=True)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux says how much memory is free")
class TestUnderAMemoryLimit:
    def test_eleven_million_information_sets_are_measured(self):
        assert (
            "10,932,210 information sets"
            in addams_in_4_gb(f"exploit {LARGE} random --exact").stdout
        )

    @pytest.mark.parametrize(
        "words", [f"solve {LARGE}", f"exploit {LARGE} random --exact --max-cycles 12"]
    )
    def test_a_game_that_needs_more_is_refused_in_one_line(self, words):
        (line,) = addams_in_4_gb(words).stderr.splitlines()
        assert "GB of memory" in line
