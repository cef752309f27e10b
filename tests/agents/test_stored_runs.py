"""Runs that 0.3.0 stored halfway. `outputs.npz` holds what their networks gave then."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from addams_agents import load_policy
from addams_agents.training.config import load_config
from addams_agents.training.run import Run
from addams_agents.training.trainer import load_learner, resume

DATA = Path(__file__).parents[1] / "data"


@pytest.mark.parametrize("name", ["plain", "fields-hand", "fields-reunion"])
def test_a_run_of_format_2_gives_the_same_outputs_and_resumes(name, tmp_path):
    folder = shutil.copytree(DATA / f"run-v2-{name}", tmp_path / "run")
    then, agent = np.load(folder / "outputs.npz"), load_learner(folder).agent
    seen = then["observation"], then["action_mask"]
    scores, values = (output.detach() for output in agent.run(*seen))
    np.testing.assert_allclose(scores, then["scores"], atol=1e-5)
    np.testing.assert_allclose(values, then["values"], atol=1e-5)
    wanted = np.exp(then["scores"]) * seen[1]
    played = load_policy(folder, agent.game).probabilities(*seen)
    np.testing.assert_allclose(played, wanted / wanted.sum(1, keepdims=True), atol=1e-5)

    before = Run.open(folder).load_checkpoint()[0]
    after = resume(folder, steps=192).load_checkpoint()[0]
    assert (before.steps, after.steps, after.scores[:1]) == (64, 192, before.scores)
    assert load_learner(folder).config.network == Run.open(DATA / f"run-v2-{name}").config.network


def test_init_takes_the_network_that_such_a_run_has():
    start = str(DATA / "run-v2-fields-reunion")
    config = load_config(game="family_reunion", options={"players": 2}, init=start)
    assert config.network.architecture == "fields-v1"
