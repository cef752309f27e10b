"""The default trainer: its loss, its magnet, its network, its settings and its `updates`."""

import json
import types
from pathlib import Path

import numpy as np
import pytest
import torch
from click.testing import CliRunner
from play import each

import addams_env
from addams_agents import evaluate, exploit_exactly, load_policy, sb3_policy
from addams_agents.cli import main
from addams_agents.cli.options import recipe_from
from addams_agents.games.cards.aligned import Aligned
from addams_agents.training.building import build_learner
from addams_agents.training.config import load_config
from addams_agents.training.ppo_loss import FIGURES, Targets, Weights, loss_gradients
from addams_agents.training.run import Run
from addams_agents.training.trainer import load_learner, resume, train, updates
from addams_env import AddamsError

OLD_RECIPES = Path(__file__).parents[1] / "data" / "recipes-v1"
KINDS = np.arange(4)
FIVE = {"deck": "2-1-1-1", "hand_size": 2, "max_cycles": 3}
TINY = {
    "steps": 4096,
    "threads": 1,
    "learning": {"games": 64, "rollout": 8, "minibatch": 256},
    "evaluation": {"times": 2, "games": 8, "against": "random"},
}
TINY_FLAGS = "--steps 64 --set learning.games=8 --set learning.rollout=8 --set evaluation.games=2"


def tiny(game="card_game_hand", **settings):
    return load_config(game=game, **{"options": {"max_cycles": 20}, **TINY, **settings})


def positions(game, size=64, steps=9):
    games, rng = addams_env.batch(game, size, seed=0), np.random.default_rng(0)
    step = games.reset()
    for _ in range(steps):
        step = games.step(addams_env.random_policy(*step[:2], rng))
    return games, step


@pytest.mark.parametrize("pulled", [0, 16, 64])
def test_the_loss_has_the_gradient_that_torch_finds(pulled):
    rng, weights = np.random.default_rng(0), Weights(0.2, 0.5, 0.07, 0.3)
    masks = (rng.random((64, 9)) < 0.4).astype(np.int8)
    masks[np.arange(64), actions := rng.integers(9, size=64)] = 1
    scores, magnet = rng.normal(size=(2, 64, 9)).astype(np.float32)
    values, old_logs, advantages, returns = rng.normal(size=(4, 64)).astype(np.float32)
    targets = Targets(masks, actions, old_logs / 2 - 1, advantages, returns)
    *ours, figures = loss_gradients(scores, values, magnet[:pulled], targets, weights)

    given = [torch.tensor(each, requires_grad=True) for each in (scores, values)]
    logs, magnet_logs = (
        torch.where(torch.tensor(masks).bool(), each, -1e4).log_softmax(1)
        for each in (given[0], torch.tensor(magnet))
    )
    ratio = (logs[np.arange(64), actions] - torch.tensor(targets.old_logs)).exp()
    gains = (each * torch.tensor(advantages) for each in (ratio, ratio.clamp(0.8, 1.2)))
    parts = {
        "policy_gradient_loss": -torch.min(*gains).sum(),
        "value_loss": ((given[1] - torch.tensor(returns)) ** 2).sum(),
        "entropy_loss": (logs.exp() * logs).sum(),
        "pull": weights.pull * (logs.exp() * (logs - magnet_logs))[:pulled].sum(),
    }
    factors = 1, weights.value, weights.entropy, 1
    sum(factor * part for factor, part in zip(factors, parts.values(), strict=True)).backward()
    for found, wanted in zip(ours, given, strict=True):
        np.testing.assert_allclose(found, wanted.grad, atol=1e-4)
    found = dict(zip(FIGURES, figures, strict=True))
    assert 10 < found["clip_fraction"] < 64
    for name, part in parts.items():
        assert found[name] == pytest.approx(part.item(), rel=1e-4)


@pytest.mark.parametrize(
    ("game", "network", "threads"),
    [
        ("card_game_hand", {}, 3),
        ("card_game_pickup", {"layers": [70]}, 1),
        ("family_reunion", {"architecture": "perceptron", "layers": [33, 5, 64]}, 2),
    ],
)
def test_skipping_zeros_gives_the_outputs_and_gradients_that_torch_finds(game, network, threads):
    config = tiny(game, network=network, threads=threads, precision="float32")
    agent = build_learner(config, rng := np.random.default_rng(0)).agent
    for weights in agent.network.parameters():
        torch.nn.init.normal_(weights, std=0.2)
    seen, masks = positions(agent.game, 1601)[1][:2]
    inputs = agent.reader.features(seen, masks) if agent.reader else seen
    outputs = agent.run(inputs, masks)
    for found, wanted in zip(agent.predict(inputs, masks), outputs, strict=True):
        np.testing.assert_allclose(found, wanted.detach(), atol=1e-4)

    given = [rng.normal(size=output.shape).astype(np.float32) / 1601 for output in outputs]
    wanted = torch.autograd.grad(outputs, agent.network.parameters(), [*map(torch.tensor, given)])
    rows, experience = rng.permutation(1601), types.SimpleNamespace(inputs=inputs)
    agent.backward(experience, rows, lambda part, *_: [each[rows[part]] for each in given])
    found = [weights.grad for weights in agent.network.parameters()]
    torch.testing.assert_close(found, wanted, atol=1e-4, rtol=1e-3)


def test_a_run_gives_the_magnet_which_follows_the_network(tmp_path):
    going = updates(tiny(network={"layers": [8]}, checkpoint_seconds=1e-6), tmp_path / "run")
    saved = [Run.open(tmp_path / "run").load_checkpoint()[1] for _ in going]
    before, after = (parts["magnet"]["head.weight"] for parts in saved[-2:])
    quick, rate = saved[-1]["weights"]["head.weight"], 1 / (1 + 7 / 4)  # early on, it lags little
    np.testing.assert_allclose(after, before + rate * (quick - before), atol=1e-6)
    given = load_policy(tmp_path / "run/latest.safetensors", "card_game_hand").tensors
    assert np.array_equal(given["head.weight"], after) and not np.allclose(after, quick)


def test_with_no_pull_there_is_no_magnet(tmp_path):
    run = train(tiny(ppo={"pull": 0}), tmp_path / "run")
    parts, given = run.load_checkpoint()[1], load_policy(run.latest, "card_game_hand").tensors
    assert "magnet" not in parts
    assert np.array_equal(given["head.weight"], parts["weights"]["head.weight"])


def test_leaving_the_loop_saves_the_run_and_its_magnet_for_resuming(tmp_path):
    seen, still_named = [], updates(tiny(), tmp_path / "run")
    for update in still_named:
        seen.append(update)
        if update.steps >= 2560:
            break
    assert [update.steps for update in seen] == [512, 1024, 1536, 2048, 2560]
    assert ["eval/score" in update.metrics for update in seen] == [0, 0, 0, 1, 0]
    assert all(np.isfinite(update.metrics["train/value_loss"]) for update in seen)
    counters, parts = Run.open(tmp_path / "run").load_checkpoint()
    first, last = (update.policy.tensors["head.weight"] for update in (seen[0], seen[-1]))
    assert counters.steps == 2560 and np.array_equal(parts["magnet"]["head.weight"], last)
    assert not np.array_equal(first, last)
    assert np.array_equal(load_learner(tmp_path / "run").magnet.head.weight.detach(), last)
    assert resume(tmp_path / "run").load_checkpoint()[0].steps == 4096
    with pytest.raises(AddamsError, match="already exists"):
        updates(tiny(), tmp_path / "run")


@pytest.mark.parametrize(
    ("game", "network"),
    [("card_game_hand", {}), ("family_reunion", {}), ("family_reunion", {"inputs": "clues-v1"})],
)
def test_the_learners_sb3_model_is_the_runs_policy(game, network, tmp_path):
    config = tiny(game, network=network, steps=1024, precision="float32")
    run, game = train(config, tmp_path / "run"), config.build_game()
    learner, (_, step) = load_learner(run.folder), positions(game)
    found, stored = sb3_policy(learner.model, game), load_policy(run.latest, game)
    np.testing.assert_allclose(
        found.probabilities(*step[:2]), stored.probabilities(*step[:2]), atol=1e-4
    )
    inputs = learner.agent.reader.features(*step[:2]) if learner.agent.reader else step[0]
    wanted = learner.agent.run(inputs, step.action_mask, network=learner.magnet)[1]
    values = learner.model.policy.predict_values(torch.tensor(step.observation).float())
    assert values.shape == (64, 1) and torch.allclose(values[:, 0], wanted) and values.std() > 0


def test_on_a_small_game_each_evaluation_has_the_exact_nash_conv(tmp_path):
    config = tiny(options=FIVE, evaluation={"times": 4, "games": 8})
    found = [u for u in updates(config, tmp_path / "run") if "eval/score" in u.metrics]
    exact = [exploit_exactly(config.build_game(), update.policy).nash_conv for update in found]
    assert [update.metrics["eval/nash_conv"] for update in found] == exact and len(exact) == 4
    assert exploit_exactly(config.build_game(), tmp_path / "run").nash_conv == min(exact)
    assert str(exact[0]) in (tmp_path / "run/evaluations.csv").read_text()


@each(
    [
        addams_env.game(name, players=players, **options)
        for name, options in (
            ("card_game_pickup", {}),
            ("card_game_hand", {"pickup": "winner_first"}),
        )
        for players in (2, 3)
    ]
)
def test_the_aligned_inputs_are_what_the_layout_reads(game):
    layout, (_, step) = game.observation_layout, positions(game, steps=30)
    compact = addams_env.game(game, observation="compact")
    inputs = Aligned(game).features(*step[:2])
    assert np.array_equal(inputs, Aligned(compact).features(*positions(compact, steps=30)[1][:2]))
    own_start = inputs.shape[1] - 2 * 62 - 40 - 5 * game.players
    piles, sizes, table, first, second = (
        layout.read(step.observation, name)
        for name in ("pile", "pile_size", "table_order", "first", "second")
    )
    met = differ = 0
    for row, given in enumerate(inputs):
        is_first = first[row] == 0
        rival, depth = (second if is_first else first)[row], sizes[row, 0]
        blocks = given[own_start : own_start + 48].reshape(12, 4)
        cards = np.where(blocks.any(axis=1), blocks.argmax(axis=1), -1).tolist()
        assert cards[:6] == piles[row, 0, :6].tolist()
        assert cards[6:10] == [*piles[row, rival, depth:], -1, -1, -1, -1][:4]
        if game.players == 2:
            assert cards[10:] == table[row, 1 - is_first :: 2][:2].tolist()
        met += cards[6] != -1

        level, last, orders = np.split(given[own_start + 2 * 62 :][:40], [16, 24])
        own, other = piles[row, 0], piles[row, rival]
        assert np.array_equal(level, 10 * pairings(own, other))
        if depth:
            assert np.array_equal(last / 50, ([[own[depth - 1]], [other[depth - 1]]] == KINDS).flat)
        played = table[row][table[row] >= 0]
        yours, theirs = played[1 - is_first :: 2], played[int(is_first) :: 2]
        first_yours, first_theirs = (
            pairings(np.concatenate(order), other[depth:][:5])
            for order in ((yours, theirs), (theirs, yours))
        )
        assert np.array_equal(orders, 25 * (first_yours - first_theirs))
        differ += orders.any()
    assert met > 5 and differ > 2


def pairings(own, other):
    known = [(a, b) for a, b in zip(own, other, strict=False) if min(a, b) >= 0]
    return np.array([known.count((a, b)) for a in KINDS for b in KINDS])


@pytest.mark.parametrize("game", addams_env.GAMES[1:])
def test_the_default_has_no_hand_made_help(game):
    config = load_config(game=game)
    assert (config.network.inputs, config.seat_shares) == ("observation", (1, 0, {}))
    assert config.ppo.pull > 0 and config.network.architecture != "perceptron"
    assert load_config(game=game, snapshots={"count": 3}) == config


def test_one_list_says_who_sits_in_the_other_seats():
    config = load_config(game="family_reunion", opponents=["self-play=2", "Snapshots", "random"])
    assert config.seat_shares == (0.5, 0.25, {"random": 0.25})


@pytest.mark.parametrize(
    ("flags", "first_line"),
    [
        ("", "the observation, against self-play. In this game, hand-made clues give a much"),
        ("--clues --heuristic", "the hand-made clues-v1, against self-play, heuristic-v1.\n"),
        ("--set opponents=random --set network.layers=[4]", "the observation, against random-v1."),
    ],
)
def test_flags_change_settings_and_the_first_line_says_what_is_hand_made(
    flags, first_line, tmp_path
):
    words = f"train card_game_pickup --max-cycles 20 {TINY_FLAGS} {flags}".split()
    done = CliRunner().invoke(main, [*words, "--out", str(tmp_path / "run")])
    assert done.stderr.startswith(f"Training on {first_line}")
    config = Run.open(tmp_path / "run").config
    assert config.learning.games == 8 and ("[4]" in flags) == (config.network.layers == (4,))
    assert config.seat_shares.fixed.get("heuristic-v1", 0) == 0.5 * ("--heuristic" in flags)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("ppo.pul=0", "Did you mean 'pull'"),
        ("ppo.pull=-1", "ppo.pull: "),
        ("pull", "KEY=VALUE"),
        ("game.x=1", "not as a table"),
        ("network.architecture=aligned", "no piles to align"),
    ],
)
def test_a_bad_change_is_named(change, cause, tmp_path):
    words = ["train", "family_reunion", "--set", change, "--out", str(tmp_path / "run")]
    assert cause in CliRunner().invoke(main, words).stderr
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("name", "meant"), json.loads((OLD_RECIPES / "meanings.json").read_text()).items()
)
def test_a_recipe_of_format_1_keeps_its_meaning(name, meant):
    """The meanings are what 0.3.0 made of these files."""
    file, game = name.split()
    config = load_config(OLD_RECIPES / file, game=game).pinned()
    network = config.network.model_dump(mode="json")
    assert (
        network | {"architecture": network["architecture"].removesuffix("-v1")} == meant["network"]
    )
    assert (dict(config.learning) | dict(config.ppo)).items() >= meant["rates"].items()
    assert config.seat_shares[:2] == pytest.approx(meant["seats"][:2])
    assert config.seat_shares.fixed == pytest.approx(meant["seats"][2])
    assert [config.snapshots.count, config.snapshots.every] == meant["snapshots"]
    assert (dict(config.evaluation), config.ppo.pull) == (meant["evaluation"], 0)


def test_the_default_network_is_stored_as_it_plays_and_can_start_another_run(tmp_path):
    first = train(tiny(), tmp_path / "first")
    still = TINY["learning"] | {"learning_rate": 1e-9}
    second = train(tiny(init=str(first.latest), steps=1, learning=still), tmp_path / "second")
    assert second.config.network == first.config.network
    results = [evaluate("card_game_hand", run.latest, games=40) for run in (first, second)]
    assert results[0].wins == results[1].wins


def test_what_is_typed_beside_an_old_recipe_has_todays_meaning(tmp_path):
    (old := tmp_path / "old.toml").write_text('game = "card_game_hand"')
    assert load_config(old).opponent_weights == {"self-play": 0.5, "heuristic-v1": 0.5}
    assert load_config(old, opponents="self-play").opponent_weights == {"self-play": 1}
    assert load_config(old, snapshots={"count": 7}).snapshots.count == 7
    helped = recipe_from(str(old), {"heuristic": True})
    assert helped.opponent_weights == {"self-play": 0.5, "heuristic": 0.5}
