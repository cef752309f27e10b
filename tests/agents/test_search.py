"""`search-v2` and `champion-v2`: their parts, what they may know, and how well they play."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from click.testing import CliRunner
from scipy.optimize import linprog

import addams_env
from addams_agents import analyse, evaluate, exploit, exploit_exactly, load_policy
from addams_agents.attacks.lookahead import Lookahead
from addams_agents.cli import main
from addams_agents.games.catalog import planner_of
from addams_agents.planning.matrix_game import MatrixGame, solve
from addams_agents.planning.value import FEATURE, Value, win_probability
from addams_agents.policies.loader import result_name
from addams_agents.policies.tree_search import TreeSearch
from addams_agents.training.config import load_config
from addams_agents.training.networks import tensors_of
from addams_agents.training.search import ValueNetwork
from addams_agents.training.trainer import train
from addams_env import AddamsError
from addams_env.engine.compile import compiled

ROOT = Path(__file__).parents[2]
GAMES = HAND, PICKUP, REUNION = "card_game_hand", "card_game_pickup", "family_reunion"
FIVE = addams_env.game(HAND, deck="2-1-1-1", hand_size=2, max_cycles=3)
SMALL_PICKUP = addams_env.game(PICKUP, deck="2-2-2-1", max_cycles=8)
TINY_RUN = {"threads": 1, "evaluation": {"times": 1, "games": 4, "against": "random"}}


def after_random_play(game, count, steps, **options):
    games, rng = addams_env.batch(game, count, seed=3, **options), np.random.default_rng(3)
    step = games.reset()
    for _ in range(steps):
        step = games.step(addams_env.random_policy(*step[:2], rng))
    return games, step


def solved(game, replies, actions):
    return solve(game, replies, actions)


def estimated(value, count):
    return win_probability(value, count)


def test_a_matrix_game_is_solved_as_scipy_solves_it():
    rng, game = np.random.default_rng(0), MatrixGame.up_to(32, 4, 16)
    run = compiled(solved, (ROOT / "agents" / "addams_agents" / "planning",))
    for trial in range(300):
        actions, sizes = rng.integers(1, 5), rng.integers(1, 5, rng.integers(1, 7))
        groups = np.repeat(np.arange(len(sizes)), sizes)
        shape = len(groups), actions
        payoffs = 1 + (rng.random(shape) if trial % 2 else rng.integers(0, 3, shape))  # with ties
        game.payoffs[: len(groups), :actions], game.groups[: len(groups)] = payoffs, groups
        value = run(game, len(groups), actions)

        is_in = groups[:, None] == np.arange(len(sizes))
        is_action = np.arange(actions + len(sizes)) < actions
        limits = np.hstack([-payoffs, is_in]), np.zeros(len(groups))
        assert value == pytest.approx(-linprog(is_action - 1, *limits, [is_action], [1]).fun)
        answers = payoffs @ game.mix[:actions]
        assert sum(answers[own].min() for own in is_in.T) == pytest.approx(value)
        assert (game.reply_mix[: len(groups)] @ payoffs).max() == pytest.approx(value)
        assert game.reply_mix[: len(groups)] @ is_in == pytest.approx(1)


@pytest.mark.parametrize("layers", [(32, 32), (70, 5)])
def test_the_compiled_value_is_the_network_that_was_trained(layers):
    torch.manual_seed(0)
    network, rng = ValueNetwork(50, *layers), np.random.default_rng(0)
    for weights in network.parameters():
        torch.nn.init.normal_(weights, std=0.2)
    value = Value.of(tensors_of(network), 50)
    run = compiled(estimated, (ROOT / "agents" / "addams_agents" / "planning",))
    for features in rng.integers(0, 50, (20, 9)):
        value.features[:9] = features.astype(FEATURE)
        wanted = network(torch.tensor(features[None])).sigmoid().item()
        assert run(value, 9) == pytest.approx(wanted, abs=1e-5)


@pytest.mark.parametrize("policy", ["champion-v2", "search-v2@300"])
@pytest.mark.parametrize("name", GAMES)
def test_other_hidden_cards_change_no_decision(policy, name):
    games, step = after_random_play(name, 100, 3, players=3)
    twins = games.sample_state(step.observation, np.random.default_rng(1))
    others = games.sample_state(step.observation, np.random.default_rng(2))
    assert (twins.state() != others.state()).any(axis=1).mean() > 0.9
    choose = load_policy(policy, games.game)
    first, *rest = (
        choose(*seen, np.random.default_rng(0))
        for seen in (games.observe(), twins.observe(0), others.observe(0))
    )
    assert all(np.array_equal(first, actions) for actions in rest)


@pytest.mark.parametrize("name", GAMES)
def test_a_decision_is_the_same_alone_and_in_any_batch(name):
    seen, masks = after_random_play(name, 30, 60)[1][:2]
    search = load_policy("search-v2@500", name)
    together = search.search(seen[::-1], masks[::-1])
    for row in range(len(seen)):
        alone = search.search(seen[row : row + 1], masks[row : row + 1])
        np.testing.assert_equal(alone.probabilities[0], together.probabilities[-1 - row])
        np.testing.assert_equal(alone.values[0], together.values[-1 - row])


@pytest.mark.parametrize("name", GAMES)
def test_it_plays_its_probabilities_and_favours_its_best_values(name):
    seen, masks = after_random_play(name, 200, 60)[1][:2]
    search = load_policy("champion-v2", name)
    chances, values = search.probabilities(seen, masks), search.action_values(seen, masks)
    assert np.array_equal(np.isnan(values), masks == 0)
    assert np.nanmax(np.abs(values)) < 1.002
    assert chances.sum(axis=1) == pytest.approx(1, abs=1e-5)
    assert np.nansum(chances * values, axis=1) == pytest.approx(np.nanmax(values, axis=1), abs=1e-4)
    actions = search(seen, masks, np.random.default_rng(0))
    assert (chances[np.arange(len(seen)), actions] > 0).all()
    assert ((chances > 0.05).sum(axis=1) > 1).any() or name != HAND


@pytest.mark.parametrize("name", GAMES)
def test_it_keeps_to_a_narrower_mask(name):
    seen, masks = after_random_play(name, 100, 20)[1][:2]
    search = load_policy("champion-v2", name, deterministic=True)
    rows = np.flatnonzero(masks.sum(axis=1) > 1)
    masks[rows, search(seen, masks, None)[rows]] = 0
    assert masks[np.arange(len(masks)), search(seen, masks, None)].all()


@pytest.mark.parametrize("name", GAMES)
def test_nonsense_inside_the_space_is_refused_or_played(name):
    seen, masks = after_random_play(name, 300, 12)[1][:2]
    rng, search, refused = np.random.default_rng(0), load_policy("champion-v2", name), 0
    noise = rng.integers(0, search.game.observation_layout.high + 1, seen.shape, dtype=np.int8)
    for row, mask in zip(np.where(rng.random(seen.shape) < 0.005, noise, seen), masks, strict=True):
        try:
            assert mask[search(row[None], mask[None], rng)[0]]
        except AddamsError as error:
            refused += "is not a position" in str(error)
    assert 0 < refused < len(seen)


@pytest.mark.parametrize("puzzle", sorted((ROOT / "examples" / "puzzles").glob("*.toml")))
def test_the_search_agrees_with_each_puzzles_answer(puzzle):
    opinion = analyse(puzzle, "search")
    assert (opinion.games, opinion.actions) == (0, [])
    assert opinion.best.name == analyse(puzzle, games=2000).best.name
    assert "it expects to score" in str(opinion)
    assert json.loads(json.dumps(opinion.to_dict()))["opinions"][0]["chance"] > 0.5


@pytest.mark.parametrize("game", [FIVE, SMALL_PICKUP], ids=repr)
def test_exact_nash_conv_falls_as_the_budget_grows(game):
    small, large = (exploit_exactly(game, f"search-v2@{nodes}") for nodes in (10, 3000))
    assert large.samples is None
    assert large.nash_conv < small.nash_conv / 3


@pytest.mark.parametrize(("name", "games"), [(HAND, 200), (PICKUP, 60), (REUNION, 6000)])
def test_the_second_champion_beats_the_first(name, games):
    assert evaluate(name, "champion-v2", "champion-v1", games=games, players=2).low > 0.5


@pytest.mark.parametrize("players", [2, 3, 4])
@pytest.mark.parametrize("name", GAMES)
def test_at_the_deal_it_expects_about_an_even_share(name, players):
    games, step = after_random_play(name, 400, 0, players=players)
    assert abs(load_policy("champion-v2", games.game).search(*step[:2]).expected.mean()) < 0.15


@pytest.mark.parametrize("name", [HAND, PICKUP])
def test_being_put_out_is_a_loss_though_the_others_play_on(name):
    games, step = after_random_play(name, 3000, 60, players=3)
    values = load_policy("champion-v2", games.game).action_values(*step[:2])
    assert (np.nanmin(values, axis=1) == -0.5).sum() > 3
    assert np.nanmin(values) > -0.501


def test_short_names_mean_the_newest_that_fits():
    crypt = addams_env.game(REUNION, edition=ROOT / "configs" / "midnight_crypt.toml")
    assert result_name("search@50", addams_env.game(REUNION)) == "search-v2@50"
    assert result_name("search@50", crypt) == "search-v1@50"
    for typed in "search@10,000", "search@10_000":
        assert result_name(typed, FIVE) == "search-v2@10000"
    assert result_name("champion", FIVE) == "champion-v2"
    with pytest.raises(AddamsError, match=r"search-v2 was trained for edition \w+, not Midnight"):
        load_policy("search-v2", crypt)


def test_each_budget_has_its_own_digest():
    names = "champion-v2", "search-v2@2", "search-v2@3"
    assert len({evaluate(FIVE, name, games=2).policy["digest"] for name in names}) == 3


@pytest.mark.parametrize(
    ("name", "nodes", "cause"),
    [
        ("search-v2@1000001", None, "nodes must be a whole number from 1 to 1,000,000"),
        ("search@10k", None, "the budget in 'search@10k' must be a whole number"),
        ("search-v1@1,5", None, "the budget in 'search-v1@1,5' must be a whole number"),
        ("champion-v2", 0.5, "nodes must be a whole number"),
        ("champion-v1", 5, "only a search's weights take a budget"),
        ("heuristic", 5, "takes no `nodes`"),
        ("search@5", 5, "takes no `nodes`"),
    ],
)
def test_a_bad_budget_is_explained(name, nodes, cause):
    with pytest.raises(AddamsError, match=cause):
        load_policy(name, HAND, nodes=nodes)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"rows.weight": np.zeros((3, 64))}, "rows.weight is missing or has the wrong shape"),
        ({"head.bias": np.array([np.nan])}, "head.bias holds values that are too large"),
        ({"nodes": np.zeros(2)}, "nodes must be a whole number"),
    ],
)
def test_weights_of_the_wrong_form_are_refused(changes, cause):
    champion = load_policy("champion-v2", HAND)
    with pytest.raises(AddamsError, match=cause):
        TreeSearch(champion.game, champion.tensors | changes)


@pytest.mark.parametrize("players", [2, 4])
@pytest.mark.parametrize("name", GAMES)
def test_an_example_has_as_many_features_as_its_planner_says(name, players):
    games, step = after_random_play(name, 200, 30, players=players)
    search = load_policy("champion-v2", games.game)
    features, rewards = search.search_with_examples(*step[:2], seed=1)[1]
    assert features.max() < planner_of(games.game).row_count
    assert (features[:, -1] > 0).all()
    assert np.abs(rewards).max() < 1.002
    search._planner.feature_count += 1
    assert not search.search_with_examples(*step[:2], seed=1)[1].features[:, -1].any()


def test_the_search_learner_learns_what_cards_are_worth(tmp_path):
    sizes = {"learning": {"games": 256, "rollout": 8, "minibatch": 256}, "steps": 100_000}
    config = load_config(
        game=HAND, options={"deck": "3-3-3-2"}, learner="search", **sizes, **TINY_RUN
    )
    run = train(config, tmp_path / "run")
    game = config.build_game()
    seen = after_random_play(game, 500, 12)[1][:2]
    learned = load_policy(run.latest, game, nodes=1).search(*seen).expected
    deep = load_policy("search-v2@300", game).search(*seen).expected
    assert np.corrcoef(learned, deep)[0, 1] > 0.8


def test_init_champion_is_one_that_the_learner_can_train():
    assert load_config(game=HAND, init="champion").pinned().init == "champion-v1"
    assert load_config(game=HAND, init="champion", learner="search").pinned().init == "champion-v2"
    with pytest.raises(AddamsError, match="ppo can't train a network on features-v1"):
        load_config(game=HAND, init="champion-v2")
    with pytest.raises(AddamsError, match="search needs 2 layers"):
        load_config(game=HAND, learner="Search", network={"layers": [8]})
    with pytest.raises(AddamsError, match="learner"):
        load_config(game=HAND, learner=["search"])


def test_the_lookahead_beats_a_predictable_policy_by_more_than_the_search_does():
    search = load_policy("champion-v2", HAND)
    attacker = Lookahead(search, load_policy("heuristic", HAND))
    assert evaluate(HAND, attacker, "heuristic", games=60).win_rate > 0.95
    assert evaluate(HAND, search, "heuristic", games=200).win_rate < 0.95


def test_exploit_picks_on_some_games_and_reports_on_others(monkeypatch):
    played = []

    def spy(*arguments, **settings):
        played.append((settings["games"], settings.get("seed")))
        return evaluate(*arguments, **settings)

    monkeypatch.setattr("addams_agents.attacks.exploit.evaluate", spy)
    result = exploit(FIVE, "heuristic", attackers=["search", "lookahead"], games=1000)
    *_, first_trial, second_trial, (games, seed) = played
    assert first_trial == second_trial != (200, seed) and (first_trial[0], games) == (200, 1000)
    assert result.attacker == max(result.trials, key=lambda name: result.trials[name].value)
    assert (result.games, result.steps, result.against) == (1000, 0, "heuristic-v1")
    best = exploit_exactly(FIVE, "heuristic").best_response
    assert result.low < evaluate(FIVE, best, "heuristic", games=1000).high


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--attacker", "serch"], "Did you mean 'search'"),
        (["--attacker", "search", "--minutes", "1"], "only the attacker response is trained"),
        (["--attacker", "search", "--exact"], "takes no --attacker"),
        (["--attacker", "search", "--edition", "configs/midnight_crypt.toml"], "doesn't fit"),
    ],
)
def test_a_bad_attack_is_explained(arguments, cause, monkeypatch):
    monkeypatch.chdir(ROOT)
    result = CliRunner().invoke(main, ["exploit", REUNION, "heuristic", *arguments])
    assert result.exit_code
    assert cause in result.stderr


@pytest.mark.slow
def test_a_second_process_compiles_neither_card_games_search():
    script = """
from numba.core import event
from addams_agents import evaluate
with event.install_recorder("numba:compile") as recorder:
    for game in ("card_game_hand", "card_game_pickup") * 2:
        evaluate(game, "champion", games=2, max_cycles=5)
print(len(recorder.buffer))
"""
    counts = [subprocess.check_output([sys.executable, "-c", script]) for _ in range(2)]
    assert int(counts[1]) == 0
