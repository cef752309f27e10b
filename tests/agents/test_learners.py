"""Learners, networks and the experience that they share."""

import dataclasses
import json
import signal
import subprocess
import sys
import types
from pathlib import Path

import numpy as np
import pytest
import torch
from click.testing import CliRunner

import addams_env
from addams_agents import evaluate, exploit_exactly, load_policy
from addams_agents.cli import main
from addams_agents.training.building import build_learner
from addams_agents.training.config import load_config
from addams_agents.training.networks import FieldNetwork, tensors_of
from addams_agents.training.rollouts import Rollouts
from addams_agents.training.run import Run
from addams_agents.training.snapshots import converter_for
from addams_agents.training.structure import Structure
from addams_agents.training.trainer import load_learner, resume, train
from addams_env import AddamsError, random_policy

ROOT = Path(__file__).parents[2]
SMALL = {
    "game": "card_game_hand",
    "options": {"max_cycles": 30},
    "steps": 2048,
    "threads": 1,
    "learning": {"games": 32, "rollout": 8, "minibatch": 128},
    "evaluation": {"times": 1, "games": 8, "against": "random"},
}
METHODS = {
    "recurrent-fields": {"network": {"architecture": "fields", "memory": 4, "layers": [8]}},
    "imitation": {"learner": "imitation"},
    "expert-iteration": {"learner": "expert-iteration"},
    "own": {
        "learner": "own_learner_dqn:DQN",
        "network": {"architecture": "own_network:TableOnly"},
        "shaping": "own_network:cards_won",
    },
}
KILLED = """
import json, os, signal, sys
from addams_agents.training.config import load_config
from addams_agents.training.trainer import train

def begin(runs):  # each run waits after its second update for the next, so one kill stops them all
    if not runs:
        os.kill(os.getpid(), signal.SIGKILL)
    folder, settings = runs.popitem()
    config = load_config(**settings, checkpoint_seconds=1e-6)
    train(config, folder, on_update=lambda steps, _: steps >= 512 and begin(runs))

begin(json.loads(sys.argv[1]))
"""


@pytest.fixture(autouse=True)
def examples(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples")


def small(**settings):
    return load_config(**SMALL | settings)


def addams(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def positions(game, moves=7):
    games = addams_env.batch(game, 64, seed=0)
    step, rng = games.reset(), np.random.default_rng(0)
    for _ in range(moves):
        step = games.step(random_policy(*step[:2], rng))
    return step[:2]


@pytest.mark.parametrize("live_share", [0, 0.5, 1])
def test_each_seats_decisions_are_learned_from_once_and_in_order(live_share):
    game, rng = addams_env.game("family_reunion"), np.random.default_rng(0)
    rollouts = Rollouts(
        game, 8, seed=0, threads=1, reader=None, live_share=live_share, opponents=[random_policy]
    )
    chains, current, numbers = [], {}, iter(range(10**6))

    def choose(asked):
        asked.notes["number"] = np.array([next(numbers) for _ in asked.slot])
        for slot, is_first, number in zip(
            asked.slot, asked.is_first, asked.notes["number"], strict=True
        ):
            if is_first:
                chains.append([])
                current[slot] = chains[-1]
            current[slot].append(number)
        return random_policy(asked.observation, asked.action_mask, rng)

    learned, rewards = {}, []
    for _ in range(60):
        seen = rollouts.collect(choose, 5)
        number = seen.notes["number"]
        for row in seen.ready:
            assert number[row] not in learned
            learned[number[row]] = None if seen.is_last[row] else number[seen.following[row]]
        assert not seen.reward[~seen.is_last].any()
        rewards += seen.reward[seen.is_last].tolist()
    for chain in chains:
        assert [learned[number] for number in chain[:-1]] == chain[1:]
        assert learned.get(chain[-1]) is None
    assert len(learned) >= 60 * 5 * 8 - 8 * game.players
    assert sorted(rewards) == sorted(reward for reward, length in rollouts.recent if length)
    if live_share == 1:  # the winners and the losers
        assert abs(sum(reward for reward, _ in rollouts.recent)) < 1e-3 < max(rewards)


def test_with_no_discount_each_decision_is_worth_its_own_seats_result():
    game, rng = addams_env.game("family_reunion", players=3), np.random.default_rng(0)
    rollouts = Rollouts(game, 4, seed=0, threads=1, reader=None, live_share=1, opponents=[])
    seen = rollouts.collect(lambda d: random_policy(d.observation, d.action_mask, rng), 200)
    values = rng.random(len(seen), np.float32)
    returns = values + seen.advantages(values, 1.0, 1.0)
    ends = seen.following
    for _ in range(10):
        ends = ends[ends]
    assert seen.is_last[ends].mean() > 0.5
    wanted = np.where(seen.is_last[ends], seen.reward[ends], values[ends])
    np.testing.assert_allclose(returns, wanted, atol=1e-4)


def test_a_games_rewards_go_to_the_seats_that_earned_them(monkeypatch):
    game, rng = addams_env.game("family_reunion", players=3), np.random.default_rng(0)
    rollouts = Rollouts(game, 1, seed=0, threads=1, reader=None, live_share=1, opponents=[])
    step, earned = addams_env.Batch.step, []

    def watched(*args, **kwargs):
        result = step(*args, **kwargs)
        if result.terminated[0] or result.truncated[0]:
            earned.append(result.rewards[0].tolist())
        return result

    monkeypatch.setattr(addams_env.Batch, "step", watched)
    seen = rollouts.collect(lambda d: random_policy(d.observation, d.action_mask, rng), 400)
    assert len(earned) > 1
    for seat in range(3):
        paid = seen.reward[seen.is_last & (seen.slot == seat)]
        np.testing.assert_allclose(paid, [rewards[seat] for rewards in earned])


def test_learning_recalls_the_memory_that_choosing_had():
    config = small(network={"memory": 4}, precision="float32")
    learner = build_learner(config, np.random.default_rng(0))
    rollouts = Rollouts(
        learner.agent.game, 32, seed=0, threads=1, reader=None, live_share=1, opponents=[]
    )
    for _ in range(2):
        seen = rollouts.collect(learner.choose, 48)
    rows = next(learner.minibatches(seen))
    remembered = seen.notes["memory"][rows].copy()
    seen.notes["memory"][rows[1:][seen.following[rows[:-1]] == rows[1:]]] = np.nan
    _, values = learner.agent.recall(seen, rows)
    assert remembered.any() and np.isnan(seen.notes["memory"][rows]).mean() > 0.5
    np.testing.assert_allclose(values.detach(), seen.notes["value"][rows], atol=1e-5)


@pytest.mark.parametrize("architecture", ["perceptron", "fields"])
def test_threads_change_neither_outputs_nor_gradients(architecture):
    seen, found = [np.tile(rows, (25, 1)) for rows in positions("family_reunion")], []
    for threads in (1, 3):
        torch.manual_seed(0)
        network = {"architecture": architecture, "inputs": "observation"}
        settings = {"network": network, "precision": "float32"}
        config = load_config(game="family_reunion", threads=threads, **settings)
        agent = build_learner(config, np.random.default_rng(0)).agent
        scores, values = agent.run(*seen)
        ((scores.sum(1) + values) * torch.linspace(0, 1, 1600)).mean().backward()
        found.append([scores, values, *(w.grad for w in agent.network.parameters() if w.numel())])
    torch.testing.assert_close(*found, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("name", addams_env.GAMES[1:])
def test_the_stored_graph_is_the_network_that_was_trained(name, tmp_path):
    config = load_config(game=name, network={"architecture": "fields"}, precision="float32")
    agent = build_learner(config, np.random.default_rng(0)).agent
    torch.nn.init.normal_(agent.network.head.weight, std=0.3)
    converter = converter_for(agent)
    converter.policy(converter.to_stored(tensors_of(agent.network))).save(tmp_path / "best.onnx")
    seen, masks = positions(name)
    stored = load_policy(tmp_path, name).probabilities(seen, masks)
    trained = agent.run(seen, masks)[0].detach().masked_fill(torch.tensor(masks == 0), -np.inf)
    np.testing.assert_allclose(stored, trained.softmax(1), atol=1e-3)
    with pytest.raises(AddamsError, match="trained for players"):
        load_policy(tmp_path, name, players=3)


def test_the_field_network_finds_the_same_things_in_the_general_observation():
    games = (addams_env.game("family_reunion", **o) for o in ({}, {"observation": "general"}))
    found = [
        [len(things.actions) for things in (s.seats, *s.kinds, *s.pairs, *s.picks)]
        for s in map(Structure, games)
    ]
    assert found == [[4, 6, 24, 32, 6], [6, 6, 36, 64, 6]]  # seats, guests, pairs, squares, movers


@pytest.mark.parametrize("players", [2, 3])
def test_a_field_with_as_many_rows_as_seats_is_not_taken_for_the_seats(players):
    """`race_steps` has two rows, and `next_guests` three."""
    game = addams_env.game("family_reunion", players=players)
    found, layout = Structure(game), game.observation_layout
    of_seats = np.zeros(layout.size, np.bool_)
    for things in (found.seats, *found.pairs, *found.picks):
        of_seats[things.columns] = True
    assert of_seats[layout.slices["guests"]].all() and of_seats[layout.slices["food"]].all()
    assert not any(of_seats[layout.slices[name]].any() for name in ("race_steps", "next_guests"))


@pytest.mark.parametrize("players", [2, 4])
@pytest.mark.parametrize("name", addams_env.GAMES[1:])
def test_every_value_of_an_observation_reaches_the_field_network(name, players):
    game = addams_env.game(name, players=players)
    torch.manual_seed(0)
    seen = torch.rand(64, game.observation_layout.size, requires_grad=True)
    FieldNetwork(Structure(game), [32])(seen, None)[1].sum().backward()
    assert seen.grad.any(0).all()


def test_every_learner_resumes_after_a_kill(tmp_path):
    runs = {str(tmp_path / name): SMALL | settings for name, settings in METHODS.items()}
    command = [sys.executable, "-c", KILLED, json.dumps(runs)]
    died = subprocess.run(command, cwd=ROOT / "examples", capture_output=True, text=True)
    assert died.returncode == -signal.SIGKILL, died.stderr
    for folder in runs:
        stopped, saved = Run.open(folder).load_checkpoint()
        assert stopped.steps == 512
        restored = load_learner(folder).state()
        assert ("target" in restored) == folder.endswith("own")
        np.testing.assert_equal(restored, {part: saved[part] for part in restored})
        finished, saved = resume(folder).load_checkpoint()
        assert (finished.steps, saved["optimizer"]["0.step"]) == (2048, 2048 // 128)
        assert evaluate("card_game_hand", folder, games=4, max_cycles=30).games == 4


def test_imitation_comes_to_choose_as_its_teacher_does(tmp_path):
    settings = {"learner": "imitation", "imitation": {"teacher": "heuristic"}, "steps": 20_000}
    run = train(small(**settings), tmp_path / "run")
    seen, rng = positions("card_game_hand"), np.random.default_rng(0)
    pupil = load_policy(run.latest, "card_game_hand", deterministic=True)
    assert (
        pupil(*seen, rng) == load_policy("heuristic", "card_game_hand")(*seen, rng)
    ).mean() > 0.9


def teacher_targets(monkeypatch, probabilities, deterministic):
    def teacher(observations, masks, rng):
        return probabilities(masks).argmax(axis=1)

    teacher.probabilities = lambda _, masks: probabilities(masks)
    teacher.deterministic = deterministic
    monkeypatch.setitem(sys.modules, "mine", types.SimpleNamespace(teacher=teacher))
    config = small(learner="imitation", imitation={"teacher": "mine:teacher"})
    seen = positions("card_game_hand")
    return build_learner(config, np.random.default_rng(0)).targets(*seen), seen[1]


@pytest.mark.parametrize("deterministic", [False, True])
def test_imitation_learns_how_its_teacher_really_plays(monkeypatch, deterministic):
    found, masks = teacher_targets(monkeypatch, lambda m: m / m.sum(1)[:, None], deterministic)
    first_legal = np.eye(masks.shape[1])[masks.argmax(1)]
    np.testing.assert_allclose(
        found, first_legal if deterministic else masks / masks.sum(1)[:, None]
    )


@pytest.mark.parametrize(
    "wrong", [lambda m: 2.0 * m, lambda m: m * np.nan, lambda m: 0 * m + 0.2, lambda m: m[:, 1:]]
)
def test_imitation_refuses_a_teachers_wrong_probabilities(monkeypatch, wrong):
    with pytest.raises(
        AddamsError, match=r"mine:teacher failed as the teacher.*probabilities must"
    ):
        teacher_targets(monkeypatch, wrong, False)


def auto_precision():
    config = small(network={"inputs": "observation"})
    return build_learner(config, np.random.default_rng(0)).agent.precision


def test_auto_precision_is_float32_without_onednn(monkeypatch):
    with torch.backends.mkldnn.flags(enabled=False, allow_tf32=None):
        assert auto_precision() == torch.float32
    monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: False)
    assert auto_precision() == torch.float32


@pytest.mark.skipif(not hasattr(torch.cpu, "get_capabilities"), reason="needs torch 2.11")
def test_auto_precision_follows_the_cpu_with_only_what_torch_2_8_has(monkeypatch):
    is_native = any(map(torch.cpu.get_capabilities().get, ("bf16", "avx512_bf16")))
    monkeypatch.delattr(torch.cpu, "get_capabilities")
    is_fast = is_native and torch.backends.mkldnn.is_available()
    assert auto_precision() == (torch.bfloat16 if is_fast else torch.float32)


def share_of_uniform_nash_conv(folder, **settings):
    config = load_config(
        game="card_game_hand",
        options={"deck": "2-1-1-1", "hand_size": 2, "max_cycles": 3},
        evaluation=SMALL["evaluation"],
        **settings,
    )
    game, run = config.build_game(), train(config, folder)
    return exploit_exactly(game, run.latest).nash_conv / exploit_exactly(game, "random").nash_conv


@pytest.mark.parametrize("learner", ["ppo", "expert-iteration"])
def test_self_play_soon_halves_nash_conv_in_the_smallest_game(tmp_path, learner):
    network = {"inputs": "observation", "layers": [64]}
    sizes = {"games": 512, "rollout": 8, "minibatch": 512, "learning_rate": 0.005}
    quick = {"learner": learner, "steps": 200_000, "network": network, "learning": sizes}
    assert share_of_uniform_nash_conv(tmp_path / "run", **quick) < 0.5


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_default_self_play_brings_it_under_a_fifth(tmp_path, seed):
    settings = {"seed": seed, "steps": 1_000_000, "network": {"inputs": "observation"}}
    assert share_of_uniform_nash_conv(tmp_path / "run", **settings) < 0.2


def test_init_starts_from_the_champion_even_on_another_board(tmp_path):
    still = {
        "steps": 1,
        "init": "champion",
        "learning": {**SMALL["learning"], "learning_rate": 1e-9},
    }
    run = train(small(**still), tmp_path / "same")
    seen = positions("card_game_hand")
    ours, theirs = (load_policy(name, "card_game_hand") for name in (run.latest, "champion-v1"))
    np.testing.assert_allclose(ours.probabilities(*seen), theirs.probabilities(*seen), atol=1e-4)
    board = {"players": 2, "edition": ROOT / "configs" / "midnight_crypt.toml"}
    config = small(game="family_reunion", options=board, **still)
    moved = train(config, tmp_path / "other").latest
    assert evaluate(config.build_game(), moved, games=600, adjust_luck=False).low > 0.55


def test_init_takes_a_runs_network_and_weights(tmp_path):
    first = train(small(steps=256, **METHODS["recurrent-fields"]), tmp_path / "first")
    still = {**SMALL["learning"], "learning_rate": 1e-9}
    second = train(small(steps=1, init=str(first.folder), learning=still), tmp_path / "second")
    assert second.config.network == first.config.network
    for name, weights in first.load_checkpoint()[1]["best"].items():
        np.testing.assert_allclose(second.load_checkpoint()[1]["best"][name], weights, atol=1e-6)


def test_a_run_folder_called_champion_with_a_capital_is_the_start(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert load_config(game="card_game_hand", init="Champion").pinned().init == "champion-v1"
    Path("Champion").mkdir()
    load_policy("champion-v1", "card_game_hand").save("Champion/best.safetensors")
    start = load_config(game="card_game_hand", init="Champion").pinned().init
    assert start == str(tmp_path / "Champion")


def test_the_first_weights_stay_best_if_training_spoils_them(tmp_path):
    rough = {"learning": {**SMALL["learning"], "learning_rate": 0.05}, "options": {}}
    rough["ppo"] = {"entropy": 9.0}
    run = train(small(init="champion", **rough), tmp_path / "run")
    seen = positions("card_game_hand")
    best, latest, first = (
        load_policy(name, "card_game_hand").probabilities(*seen)
        for name in (run.best, run.latest, "champion-v1")
    )
    assert np.allclose(best, first, atol=1e-4) and not np.allclose(latest, first, atol=0.1)


def test_init_imports_no_code_that_only_the_run_names(tmp_path):
    network = METHODS["own"]["network"]
    folder = train(small(steps=1, network=network), tmp_path / "run").folder
    with pytest.raises(AddamsError, match="if you trust it"):
        small(init=str(folder))
    assert small(init=str(folder), network=network).network == Run.open(folder).config.network


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda scores, seen: scores + 1 if seen.any() else scores, "gives other scores"),
        (lambda scores, seen: scores.reshape(len(seen), -1), "gives other scores|model failed"),
        (lambda scores, seen: scores.softmax(1), "without its last softmax"),
    ],
)
def test_a_network_that_would_be_stored_wrong_is_refused(tmp_path, monkeypatch, change, cause):
    def forward(network, seen, masks):
        hidden = network.trunk(seen[:, : network.width])
        return change(network.actor(hidden), seen), network.critic(hidden)[:, 0]

    monkeypatch.setattr("own_network.TableOnly.forward", forward)
    with pytest.raises(AddamsError, match=cause):
        train(small(network=METHODS["own"]["network"]), tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_recipe_without_a_rival_is_the_same_as_one_stored_before_rivals():
    config = small()
    stored = config.model_dump(exclude={"evaluation": {"rival", "rival_share"}})
    assert type(config).model_validate(stored).pinned() == config.pinned()


def test_a_finished_run_can_be_lengthened(tmp_path):
    folder = train(small(steps=512), tmp_path / "run").folder
    assert "has finished" in (said := addams("train", "--resume", folder).output)
    assert "0%" not in said
    assert "already run for 512 steps" in addams("train", "--resume", folder, "--steps", 9).stderr
    assert addams("train", "--resume", folder, "--steps", 1024).exit_code == 0
    run = Run.open(folder)
    assert run.load_checkpoint()[0].steps == run.config.steps == 1024


def test_a_mix_of_opponents_plays_by_its_weights(tmp_path, monkeypatch):
    asked = {"often": 0, "seldom": 0}
    for name in asked:

        def counted(observations, masks, rng, name=name):
            asked[name] += len(masks)
            return random_policy(observations, masks, rng)

        monkeypatch.setattr(addams_env, name, counted, raising=False)
    mix = ["addams_env:often=4", "addams_env:seldom"]
    train(small(opponents=mix, steps=10_000, options={"max_cycles": 3}), tmp_path / "run")
    assert 3.4 < asked["often"] / asked["seldom"] < 4.7


@pytest.mark.parametrize(("other", "rival"), [("random", "champion-v1"), ("champion-v1", None)])
def test_a_mix_with_self_play_is_also_judged_by_the_champion_once(other, rival):
    assert small(opponents=["self-play", other], evaluation={}).evaluation.rival == rival


def test_the_best_has_the_highest_sum_of_scores_whatever_the_win_rates(tmp_path, monkeypatch):
    scores, seen = iter([0.93, 0.14, 0.90, 0.45, 0.94, 0.2]), []
    config = small(steps=768, evaluation={"times": 3, "games": 8})
    assert config.evaluation.rival == "champion-v1"

    def rigged(*args, **settings):
        score = next(scores)
        return dataclasses.replace(evaluate(*args, **settings), score=score, win_rate=1 - score)

    monkeypatch.setattr("addams_agents.training.judge.evaluate", rigged)
    run = train(config, tmp_path / "run", on_update=lambda _, policy: seen.append(policy))
    np.testing.assert_equal(load_policy(run.folder, "card_game_hand").tensors, seen[1].tensors)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"learner": "json:loads"}, "must be a subclass"),
        ({"learner": "absent:Learner"}, "cannot load learner"),
        ({"shaping": "absent:bonus"}, "cannot load shaping"),
        ({"shaping": "os:sep"}, "must be a function"),
        ({"network": {"architecture": "builtins:str"}}, "must return a torch module"),
        ({"network": {"architecture": "torch.nn:Identity"}}, "network torch.nn:Identity: "),
        ({"init": str(ROOT / "docs")}, "docs is not a run folder"),
        ({"opponents": [3]}, "opponents: give a name, or a list"),
        ({"init": "heuristic"}, "init takes a run folder"),
        ({"init": "champion", "network": {"layers": [3]}}, "doesn't fit this network"),
        ({"init": "champion", "network": {"layers": [128, 64, 64]}}, "doesn't fit this network"),
        ({"learner": "expert-iteration", "network": {"memory": 4}}, "can't have a memory"),
    ],
)
def test_a_mistake_is_named_and_leaves_no_folder(tmp_path, settings, cause):
    with pytest.raises(AddamsError, match=cause):
        train(small(**settings), tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_the_field_network_refuses_piles_that_it_would_misread():
    settings = {"options": {"observation": "compact"}, "network": {"architecture": "fields"}}
    with pytest.raises(AddamsError, match="needs one-hot piles"):
        build_learner(small(**settings), np.random.default_rng(0))
