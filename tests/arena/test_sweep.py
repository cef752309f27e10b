import contextlib
import hashlib
import json
import os
import shutil
import signal
import subprocess
import sys
import time

import filelock
import pytest
from click.testing import CliRunner

from addams_agents import load_policy
from addams_agents.cli import main
from addams_agents.training.run import Run

RECIPE = """game = "family_reunion"
steps = 128
options = { players = 2 }
ppo = { games = 16, rollout = 4 }
evaluation = { times = 1, games = 16 }
"""


@pytest.fixture
def sweep(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "recipe.toml").write_text(RECIPE)
    command = "sweep --config recipe.toml --out out --games 40"
    return lambda more: CliRunner().invoke(main, f"{command} {more}")


def test_a_sweep_rates_its_seeds_as_one_method_and_goes_on_from_finished_runs(sweep, tmp_path):
    assert "abacus" in sweep("--seeds 1 --device abacus").stderr
    assert sweep("--seeds 1").exit_code == 0
    first = (tmp_path / "out/seed-0/best.safetensors").read_bytes()
    scores = (tmp_path / "out/seed-0/evaluations.csv").read_bytes()  # these hold its timings

    assert "trained (2 seeds)" in sweep("--seeds 2").stdout
    assert (tmp_path / "out/seed-0/evaluations.csv").read_bytes() == scores
    assert (tmp_path / "out/seed-1/best.safetensors").read_bytes() != first
    assert (tmp_path / "out/results-2-seeds/report.html").exists()
    assert "other settings" in sweep("--seeds 2 --steps 256").stderr


@pytest.mark.parametrize("change", ["lengthened", "stretched", "seed", "rate", "opponent"])
def test_a_run_that_departs_from_the_recipe_is_refused(change, sweep, tmp_path, monkeypatch):
    monkeypatch.setattr("addams_agents.training.sweep.run_here", lambda *_: [])
    load_policy("champion-v1", "family_reunion", players=2).save(tmp_path / "rival")
    sweep("--seeds 2 --opponents rival")  # it only starts the runs
    run = Run.open(tmp_path / "out/seed-1")
    if change in ("lengthened", "stretched"):
        run.lengthen(256, None)
        run.lengthen(128 if change == "stretched" else 256, None)
    elif change == "opponent":
        (run.folder / "opponents/training.safetensors").write_bytes(b"other")
    else:
        written = json.loads((run.folder / "run.json").read_text())
        written["config"]["seed"] = 0 if change == "seed" else 1
        written["config"]["learning"]["learning_rate"] *= 2 if change == "rate" else 1
        (run.folder / "run.json").write_text(json.dumps(written))
    assert "seed-1 departs from the sweep's recipe" in sweep("--seeds 3 --opponents rival").stderr
    assert not (tmp_path / "out/seed-2").exists()


@pytest.mark.slow
def test_every_seed_meets_the_opponent_that_the_first_met(sweep, tmp_path):
    load_policy("champion-v1", "family_reunion", players=2).save(tmp_path / "rival")
    weights = (tmp_path / "rival").read_bytes()
    assert sweep("--seeds 1 --opponents rival").exit_code == 0
    shutil.copy(tmp_path / "out/seed-0/best.safetensors", tmp_path / "rival")
    assert hashlib.sha256(weights).hexdigest()[:16] in sweep("--seeds 2 --opponents rival").stdout
    assert (tmp_path / "out/seed-1/opponents/training.safetensors").read_bytes() == weights


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        ("--seeds 0", "seeds"),
        ("--against nobody", "nobody"),
        ("--against self-play", "unknown policy"),
        ("--games 1", "games must"),
        pytest.param(
            "--seeds 1000" + "".join(f" --against search@{n}" for n in range(1, 300)),
            "matches; the limit",
            id="too many matches",
        ),
    ],
)
def test_a_mistake_is_found_before_any_training(sweep, mistake, cause, tmp_path):
    assert cause in sweep(f"--seeds 2 {mistake}").stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
@pytest.mark.parametrize("stop", ["ctrl-c", "kill"])
def test_every_running_seed_saves_and_stops_with_its_sweep(stop, tmp_path):
    code = (
        "import sys; from addams_agents.training.config import load_config;"
        "from addams_agents.training.sweep import sweep;"
        "sweep(load_config(game='card_game_hand', checkpoint_seconds=600), 2, sys.argv[1])"
    )
    command = [sys.executable, "-c", code, tmp_path / "sweep"]
    child = subprocess.Popen(command, start_new_session=True)
    seeds = [tmp_path / "sweep" / f"seed-{seed}" for seed in range(2)]

    def wait_for(condition):
        deadline = time.monotonic() + 120
        while not all(map(condition, seeds)):
            assert time.monotonic() < deadline
            time.sleep(0.2)

    try:
        wait_for(lambda seed: any(f.stat().st_size > 200 for f in seed.glob("tensorboard/*")))
        os.killpg(child.pid, signal.SIGINT) if stop == "ctrl-c" else child.kill()
        assert child.wait(60) != 0
        wait_for(lambda seed: (seed / "checkpoint.safetensors").exists())
        for seed in seeds:
            with filelock.FileLock(seed / ".lock", timeout=20):
                assert Run.open(seed).load_checkpoint()[0].steps > 0
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)
