"""Training: it learns, it repeats, and it survives being stopped."""

import csv
import json
import shutil
import signal
import subprocess
import sys
import time
import types
from pathlib import Path

import numpy as np
import pytest
import torch
from click.testing import CliRunner
from safetensors.numpy import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import addams_env
from addams_agents import evaluate, load_policy
from addams_agents.cli import main
from addams_agents.training.building import build_learner
from addams_agents.training.config import load_config
from addams_agents.training.networks import tensors_of
from addams_agents.training.run import Run
from addams_agents.training.snapshots import converter_for
from addams_agents.training.trainer import load_learner, resume, train
from addams_env import AddamsError

STORED_RUN = Path(__file__).parents[1] / "data" / "run-v1"
SMALL = """
game = "card_game_hand"
steps = 4096
checkpoint_seconds = 0.01
network.layers = [8]
opponents = { snapshots = 3, heuristic = 1 }
learning = { games = 64, rollout = 8, minibatch = 256 }
snapshots.every = 1024
evaluation = { times = 2, games = 20 }
"""


@pytest.fixture
def recipe(tmp_path):
    (tmp_path / "small.toml").write_text(SMALL)
    return tmp_path / "small.toml"


def addams(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.mark.parametrize(("inputs", "floor"), [("clues-v1", 0.9), ("observation", 0.75)])
def test_it_really_learns(tmp_path, inputs, floor):
    config = load_config(
        game="card_game_hand",
        opponents="random",
        steps=450_000,
        network={"inputs": inputs, "layers": [32]},
        learning={"games": 512, "minibatch": 512},
        evaluation={"times": 1, "games": 200},
    )
    train(config, tmp_path / "run")
    assert evaluate("card_game_hand", tmp_path / "run", "random", games=1000).low > floor


@pytest.mark.parametrize("inputs", ["clues-v1", "observation"])
@pytest.mark.parametrize("name", addams_env.GAMES[1:])
def test_the_saved_network_is_the_one_that_was_trained(name, inputs):
    config = load_config(game=name, network={"inputs": inputs}, precision="float32")
    learner = build_learner(config, rng := np.random.default_rng(0))
    torch.nn.init.normal_(learner.magnet.head.weight, std=0.3)
    network, games = (
        (converter := converter_for(learner.agent))
        .snapshot(converter.to_stored(tensors_of(learner.magnet)))
        .policy,
        addams_env.batch(name, 128, seed=0),
    )
    step = games.reset()
    for _ in range(12):
        step = games.step(network(*step[:2], rng))
    ours = network.probabilities(*step[:2])
    with torch.no_grad():
        theirs = learner.model.policy.get_distribution(torch.tensor(step[0]), step.action_mask)
    np.testing.assert_allclose(ours, theirs.distribution.probs, atol=1e-4)
    actions, _ = learner.model.predict(step[0], action_masks=step[1], deterministic=True)
    np.testing.assert_allclose(ours[np.arange(128), actions], ours.max(axis=1), atol=1e-4)
    one, _ = learner.model.predict(step.observation[0], action_masks=step.action_mask[0])
    assert step.action_mask[0, one]


def test_a_run_folder_describes_itself(recipe, tmp_path):
    result = addams("train", "--config", recipe, "--seed", 7, "--out", tmp_path / "run")
    assert result.exit_code == 0
    assert "against heuristic-v1" in result.output
    described = json.loads((tmp_path / "run" / "run.json").read_text())
    assert described["config"]["seed"] == 7
    assert described["config"]["options"]["hand_size"] == 3
    assert described["versions"]["addams-env"] == addams_env.__version__
    for name in ("best.safetensors", "latest.safetensors", "curve.png", "tensorboard/events*"):
        assert next((tmp_path / "run").glob(name)).stat().st_size > 0
    assert len((tmp_path / "run" / "evaluations.csv").read_text().splitlines()) == 3
    metrics = EventAccumulator(str(tmp_path / "run" / "tensorboard")).Reload()
    assert [point.step for point in metrics.Scalars("eval/win_rate")] == [2048, 4096]
    assert len(metrics.Scalars("train/value_loss")) == 8


def test_draws_are_shared_wherever_an_evaluation_shows(recipe, tmp_path):
    said = addams("train", "--config", recipe, "--max-cycles", 1, "--out", tmp_path / "run").stderr
    assert "scores 50.0%" in said and "(won 0, drew 20, lost 0)" in said
    rows = csv.DictReader((tmp_path / "run" / "evaluations.csv").read_text().splitlines())
    assert [(row["score"], row["win_rate"], row["draws"]) for row in rows] == [
        ("0.5", "0.0", "20")
    ] * 2
    metrics = EventAccumulator(str(tmp_path / "run" / "tensorboard")).Reload()
    for name in ("eval/score", "eval/rival_score"):
        assert [point.value for point in metrics.Scalars(name)] == [0.5, 0.5]


def test_a_seed_gives_the_same_weights(recipe, tmp_path):
    runs = [train(load_config(recipe, seed=s), tmp_path / str(n)) for n, s in enumerate((1, 1, 2))]
    first, again, other = (run.latest.read_bytes() for run in runs)
    assert first == again != other


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_run_resumes(recipe, tmp_path, stop):
    folder, steps = tmp_path / "run", 150 * 512
    command = [sys.executable, "-m", "addams_agents.cli", "train", "--config", recipe]
    with subprocess.Popen(
        [*command, "--steps", str(steps), "--out", folder],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while (
            not (folder / "best.safetensors").exists()
            or Run.open(folder).load_checkpoint()[0].steps < 4096
        ):
            assert process.poll() is None
            time.sleep(0.01)
        with pytest.raises(AddamsError, match="another process is training"):
            resume(folder)
        process.send_signal(stop)
        said = process.communicate()[1]
    assert "Traceback" not in said
    assert ("--resume" in said) == (stop == signal.SIGINT)
    stopped, before = Run.open(folder).load_checkpoint()
    assert 4096 <= stopped.steps < steps
    assert {"snapshot_0", "snapshot_2", "magnet"} <= set(before)
    slow = tensors_of(load_learner(folder).magnet)["head.weight"]
    assert np.array_equal(slow, before["magnet"]["head.weight"])
    assert not np.array_equal(slow, before["weights"]["head.weight"])
    assert load_policy(folder, "card_game_hand")

    assert addams("train", "--resume", folder).exit_code == 0
    finished, after = Run.open(folder).load_checkpoint()
    assert finished.steps == steps
    assert finished.seconds > stopped.seconds
    assert after["optimizer"]["0.step"] == steps // 256  # Adam counted every minibatch once
    assert len(finished.scores) == 2


def test_resuming_restores_everything_in_the_checkpoint(recipe, tmp_path):
    run = train(load_config(recipe), tmp_path / "run")
    saved = run.checkpoint.read_bytes(), run.best.read_bytes(), run.latest.read_bytes()
    run.latest.unlink()
    resume(run.folder)  # nothing is left to do, so it saves again just what it loaded
    assert (run.checkpoint.read_bytes(), run.best.read_bytes(), run.latest.read_bytes()) == saved


def test_a_run_stored_in_format_1_plays_and_resumes(tmp_path):
    folder = shutil.copytree(STORED_RUN, tmp_path / "run")
    assert evaluate("family_reunion", folder, games=8, adjust_luck=False).games == 8
    before = Run.open(folder).load_checkpoint()[0]
    after = resume(folder).load_checkpoint()[0]
    assert 0 < before.steps < after.steps == Run.open(folder).config.steps
    assert after.scores[: len(before.scores)] == before.scores != ()


def test_lengthening_keeps_all_that_run_json_said(tmp_path):
    path = shutil.copytree(STORED_RUN, tmp_path / "run") / "run.json"
    old, run = json.loads(path.read_bytes()), Run.open(path.parent)
    run.lengthen(10**6, None)
    run.lengthen(None, 60.0)
    new = json.loads(path.read_bytes())
    assert [stretch["steps"] for stretch in new["earlier"]] == [old["config"]["steps"], 10**6]
    assert new["earlier"][0]["versions"] == old["versions"] != new["versions"]
    assert new["config"]["precision"] == "float32"  # format 1 knew no other
    before = Run.open(STORED_RUN).config
    assert Run.open(path.parent).config == before.model_copy(update={"steps": None, "minutes": 60})
    assert (
        old["config"]["ppo"].items() <= (new["config"]["ppo"] | new["config"]["learning"]).items()
    )
    assert before.seat_shares.fixed == {
        "heuristic-v1": old["config"]["self_play"]["heuristic_share"]
    }


def test_a_run_stored_in_format_1_takes_a_copy_of_its_opponent(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(f"{STORED_RUN}-against-a-run", tmp_path / "run"))
    before = Run.open(".").load_checkpoint()[0]
    after = resume(".").load_checkpoint()[0]
    assert (before.steps, after.steps, after.scores[:1]) == (512, 1024, before.scores)
    (copy,) = Path("opponents").iterdir()
    assert copy.read_bytes() == Path("rival/best.safetensors").read_bytes()


def stopped_halfway(config, folder, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("addams_agents.training.loop.draw_curve", interrupt)
        train(config, folder)
    return folder


def interrupt(*_):
    raise KeyboardInterrupt


def test_a_resumed_run_meets_the_opponents_that_it_began_with(recipe, tmp_path, monkeypatch):
    rival, judge = tmp_path / "rival.safetensors", tmp_path / "judge.safetensors"
    for path in (rival, judge):
        load_policy("champion-v1", "card_game_hand").save(path)
    config = load_config(recipe, opponents=str(rival), evaluation={"against": str(judge)})
    folder = stopped_halfway(config, tmp_path / "run", monkeypatch)
    undisturbed = resume(shutil.copytree(folder, tmp_path / "copy"))
    judge.unlink()
    rival.write_bytes(undisturbed.latest.read_bytes())
    run = resume(folder)
    assert run.latest.read_bytes() == undisturbed.latest.read_bytes()
    rates = [[c.win_rate for c in r.load_checkpoint()[0].scores] for r in (run, undisturbed)]
    assert rates[0] == rates[1] and len(rates[0]) == 2


def test_win_rates_against_code_that_has_changed_are_set_apart(recipe, tmp_path, monkeypatch):
    mine = types.SimpleNamespace(policy=addams_env.random_policy)
    monkeypatch.setitem(sys.modules, "mine", mine)
    config = load_config(recipe, opponents="mine:policy", evaluation={"games": 100})
    folder = stopped_halfway(config, tmp_path / "run", monkeypatch)
    (early,) = Run.open(folder).load_checkpoint()[0].scores
    mine.policy = load_policy("champion-v1", "card_game_hand")
    assert "opponent has changed" in addams("train", "--resume", folder).stderr
    assert all(later.high < early.low for later in Run.open(folder).load_checkpoint()[0].scores)
    assert str(early.win_rate) in (folder / "evaluations-until-2048.csv").read_text()


def test_a_picture_that_cannot_be_replaced_does_not_end_a_run(recipe, tmp_path, monkeypatch):
    folder = stopped_halfway(load_config(recipe), tmp_path / "run", monkeypatch)
    assert Run.open(folder).load_checkpoint()[0].steps == 2048  # saved before the picture
    (folder / "curve.png").mkdir()
    result = addams("train", "--resume", folder)
    assert result.exit_code == 0 and "Not updated" in result.stderr
    assert Run.open(folder).load_checkpoint()[0].steps == 4096


def hold_open(monkeypatch, stem, times):
    """As Windows does, refuse to replace a file that a reader has open."""
    replace, refusals = Path.replace, iter(range(times))

    def refusing(scratch, target):
        if target.stem == stem and target.exists() and next(refusals, None) is not None:
            raise PermissionError(13, "Access is denied")
        return replace(scratch, target)

    monkeypatch.setattr(Path, "replace", refusing)
    monkeypatch.setattr("addams_agents.training.loop._SECONDS_BETWEEN_TRIES", 0)


@pytest.mark.parametrize("stem", ["best", "latest", "checkpoint"])
def test_a_reader_neither_ends_a_run_nor_loses_its_weights(recipe, tmp_path, monkeypatch, stem):
    config = load_config(
        recipe, steps=1024, checkpoint_seconds=1e3, evaluation={"against": "random"}
    )
    wanted = load_file(getattr(train(config, tmp_path / "free"), stem))
    hold_open(monkeypatch, stem, times=3)
    np.testing.assert_equal(load_file(getattr(train(config, tmp_path / "briefly"), stem)), wanted)
    hold_open(monkeypatch, stem, times=10**6)
    with pytest.warns(UserWarning, match=f"held open, so rename .*{stem}-1024"):
        train(config, tmp_path / "always")
    np.testing.assert_equal(load_file(tmp_path / "always" / f"{stem}-1024.safetensors"), wanted)


def test_a_damaged_run_is_refused_and_left_alone(recipe, tmp_path):
    run = train(load_config(recipe), tmp_path / "run")
    weights = run.best.read_bytes()
    run.checkpoint.write_bytes(run.checkpoint.read_bytes()[:-5])
    with pytest.raises(AddamsError, match=r"checkpoint\.safetensors is corrupt"):
        resume(run.folder)
    run.checkpoint.unlink()
    with pytest.raises(AddamsError, match=r"checkpoint\.safetensors is missing"):
        resume(run.folder)
    assert run.best.read_bytes() == weights


def test_a_checkpoint_may_be_larger_than_a_weights_file(monkeypatch):
    monkeypatch.setattr("addams_agents.policies.weights.MAX_BYTES", 100)
    assert Run.open(STORED_RUN).load_checkpoint()[0].steps > 0
    with pytest.raises(AddamsError, match="larger than the limit"):
        load_policy(STORED_RUN, "family_reunion")


@pytest.mark.parametrize("layers", [[128, 64], [64] * 8])
def test_a_run_that_diverges_says_so(recipe, tmp_path, layers):
    config = load_config(recipe, learning={"learning_rate": 1e6}, network={"layers": layers})
    with pytest.raises(AddamsError, match=r"training diverged .* lower learning\.learning_rate"):
        train(config, tmp_path / "run")


def test_running_out_of_memory_gets_a_message(recipe, tmp_path, monkeypatch):
    monkeypatch.setattr("addams_agents.training.loop.build_learner", lambda *_: bytes(2**60))
    assert (
        "not enough memory" in addams("train", "--config", recipe, "--out", tmp_path / "a").stderr
    )


def test_exploit_reports_a_lower_bound(recipe):
    arguments = "exploit", "card_game_hand", "random", "--config", recipe, "--games", 200
    arguments += "--attacker", "response"
    assert "lower bound on exploitability" in addams(*arguments).stdout
    found = json.loads(addams(*arguments, "--json").stdout)
    assert found["low"] < found["win_rate"] < found["high"]
    assert (found["games"], found["steps"], found["fair_share"]) == (200, 4096, 0.5)


def test_self_play_is_refused_as_a_target_before_any_training(recipe, tmp_path):
    settings = "--config", recipe, "--out", tmp_path / "run"
    assert "unknown policy" in addams("exploit", "card_game_hand", "self-play", *settings).stderr
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["card_game"], "nothing to learn"),
        (["chess"], "unknown game 'chess'"),
        (["family_reunion", "--players", "7"], "players must be a whole number from 2 to 6"),
        (["family_reunion", "--opponents", "hueristic"], "Did you mean 'heuristic'"),
        (["family_reunion", "--hand-size", "3"], "unknown family_reunion option 'hand_size'"),
        (["family_reunion", "--minutes", "0"], "minutes: "),
        (["family_reunion", "--minutes", "1", "--steps", "1"], "not both"),
        (["family_reunion", "--device", "abacus"], "device 'abacus' cannot be used"),
        (["family_reunion", "--config", "absent.toml"], "absent.toml: No such file"),
        (["--resume", "nowhere"], "takes nothing else"),
    ],
)
def test_a_mistake_gets_a_message_and_leaves_no_folder(tmp_path, arguments, cause):
    result = addams("train", *arguments, "--out", tmp_path / "run")
    assert result.exit_code in (1, 2)
    assert cause in result.stderr
    assert not (tmp_path / "run").exists()


def test_a_folder_in_use_is_never_overwritten(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    assert "already exists" in addams("train", "family_reunion", "--out", tmp_path).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
def test_it_trains_on_a_gpu(recipe, tmp_path):
    run = train(load_config(recipe, device="cuda"), tmp_path / "run")
    assert load_policy(resume(run.folder).folder, "card_game_hand")


@pytest.mark.parametrize(
    ("settings", "times"),
    [
        ({"steps": 1}, 1),
        ({"steps": 1_000_000}, 5),
        ({"steps": 10**9}, 10),
        ({"minutes": 2}, 4),
        ({}, 10),
        ({"steps": 1000, "evaluation": {"times": 20}}, 20),
    ],
)
def test_a_short_run_evaluates_less_often_unless_told(settings, times):
    assert load_config(game="family_reunion", **settings).evaluation_times == times
