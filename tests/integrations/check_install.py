"""`make test-install`: the package works when installed outside the checkout."""

import json
import os
import subprocess
import sys
import tomllib
import zipfile

import pytest
from environments import ROOT, TORCH, install, run

PYTHONS = os.environ.get("PYTHONS", sys.executable).split()
DEPENDENCIES = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
LOWEST = [requirement.split(",")[0].replace(">=", "==") for requirement in DEPENDENCIES]
FOR_TESTS = "pytest", "array-api-compat"  # Gymnasium's NumpyToTorch needs the second

WITHOUT_EXTRAS = """
import importlib.util, sys
import gymnasium, numpy as np, pettingzoo
import addams_agents, addams_env

assert addams_env.__file__.startswith(sys.prefix)
rng = np.random.default_rng(0)
for name in "card_game_hand", "family_reunion":
    policy = addams_agents.load_policy("heuristic", name)
    games = addams_env.batch(name, 8, seed=0)
    step = games.reset()
    games.step(policy(step.observation, step.action_mask, rng))

    env = pettingzoo.make("aec", f"addams/{name}-v0")
    env.reset(seed=0)
    for agent in env.agent_iter():
        seen, reward, terminated, truncated, _ = env.last()
        env.step(None if terminated else env.action_space(agent).sample(seen["action_mask"]))
    assert terminated and reward

    envs = gymnasium.make_vec(f"addams/{name}-v0", 4, opponents=policy)
    observations, info = envs.reset(seed=0)
    envs.step(policy(observations, info["action_mask"], rng))

assert "torch" not in sys.modules and importlib.util.find_spec("torch") is None
"""


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built from the sdist, so that a file missing from either shows."""
    dist = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", dist, ROOT, cwd=dist)
    assert len(list(dist.glob("*.tar.gz"))) == 1
    return next(dist.glob("*.whl"))


def evaluated(commands, policy, cwd):
    arguments = "evaluate", "card_game_hand", policy, "--against", "random", "--games", "200"
    return json.loads(run(commands / "addams", *arguments, "--json", cwd=cwd))


def test_the_wheel_holds_both_packages_whole_and_nothing_else(wheel):
    listed = run("git", "ls-files", "-co", "--exclude-standard", "addams_env", "agents", cwd=ROOT)
    packed = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    assert packed == {name.removeprefix("agents/") for name in listed.splitlines()}
    assert {"addams_env/py.typed", "addams_agents/py.typed"} <= packed


@pytest.mark.parametrize(
    ("python", "pins"),
    [
        *(pytest.param(python, [], id=python) for python in PYTHONS),
        pytest.param(sys.executable, LOWEST, id="lowest-versions"),
    ],
)
def test_without_extras_the_games_run_and_torch_is_absent(python, pins, wheel, tmp_path):
    commands = install(tmp_path / "venv", wheel, *pins, python=python)
    run(commands / "python", "-c", WITHOUT_EXTRAS, cwd=tmp_path)
    assert evaluated(commands, "heuristic", tmp_path)["low"] > 0.8
    run(commands / "addams", "record", "family_reunion", "random", "--out", "a.jsonl", cwd=tmp_path)
    run(commands / "addams", "replay", "a.jsonl", cwd=tmp_path)
    for extra, command in [
        ("train", "train card_game_hand --out run"),
        ("minari", "export a.jsonl a-v0"),
    ]:
        refusal = subprocess.run(
            [commands / "addams", *command.split()], cwd=tmp_path, capture_output=True, text=True
        )
        assert refusal.returncode == 1
        (message,) = refusal.stderr.splitlines()
        assert f"[{extra}]" in message


def test_stock_wrappers_work_on_the_lowest_versions(wheel, tmp_path):
    commands = install(tmp_path / "venv", f"{wheel}[train]", *LOWEST, TORCH, *FOR_TESTS)
    tests = [ROOT / "tests/engine" / name for name in ("test_wrappers.py", "test_gymnasium.py")]
    run(commands / "pytest", "-q", "-p", "no:cacheprovider", *tests, cwd=tmp_path)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_train_and_evaluate_run(source, wheel, tmp_path):
    # Git gives the last commit. The pip that comes with Python 3.11 refuses its URL with no host.
    repository = ROOT.as_uri().replace("file://", "git+file://localhost")
    url = wheel.as_uri() if source == "wheel" else repository
    commands = install(tmp_path / "venv", TORCH, f"addams-env[train] @ {url}")
    train = "train card_game_hand --opponents random --steps 50000 --out run"
    run(commands / "addams", *train.split(), cwd=tmp_path)
    assert evaluated(commands, "run", tmp_path)["games"] == 200
