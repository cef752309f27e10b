import functools
import json
import subprocess
import sys
import threading
import tracemalloc

import numpy as np
import pytest
from arena_policies import first_legal, illegal, raises, slipping
from click.testing import CliRunner
from simulation import chunk_of, simulated_match

import addams_env
from addams_agents import evaluate
from addams_agents.arena.entrants import enter
from addams_agents.arena.plan import Plan
from addams_agents.arena.sequential import _RISKS, _STAKES
from addams_agents.arena.tally import _LUCK_REACH
from addams_agents.cli import main
from addams_agents.policies.network import Network
from addams_env import AddamsError

REUNION = addams_env.game("family_reunion", players=2)


def untrained_network(game):
    rng = np.random.default_rng(0)
    shapes = {"trunk.0": (4, game.observation_layout.size), "head": (len(game.action_names), 4)}
    tensors = {}
    for layer, shape in shapes.items():
        tensors[f"{layer}.weight"] = rng.normal(0, 0.1, shape).astype(np.float32)
        tensors[f"{layer}.bias"] = np.zeros(shape[0], np.float32)
    return Network(game, "observation", tensors)


@pytest.mark.parametrize(
    ("game", "players"),
    [("card_game", 3), ("card_game_pickup", 2), ("card_game_hand", 4), ("family_reunion", 6)],
)
def test_a_deterministic_policy_against_itself_wins_one_rotation_of_each_deal(game, players):
    result = evaluate(game, first_legal, first_legal, games=60, players=players, adjust_luck=False)
    assert result.by_deal[1] * players + result.truncated == result.games == 60
    assert result.by_deal[1] > 0
    assert result.low < result.win_rate < result.high  # alike so far isn't proof


def test_a_seed_gives_the_results_that_it_always_gave():
    """If this must change, so must the arena's FORMAT."""
    result = evaluate(REUNION, "random", games=300, chunk_games=100, seed=1)
    assert (result.by_deal, result.settings["format"]) == ([26, 89, 35], 3)
    assert (result.win_rate, result.low) == pytest.approx((0.5293, 0.4877), abs=0.001)


def test_games_are_rounded_up_to_whole_deals():
    result = evaluate("card_game", "random", games=10, players=3, chunk_games=7)
    assert (result.games, result.deals) == (12, 4)


def test_a_truncated_game_is_shared_in_the_score_and_not_won():
    result = evaluate("card_game_hand", "heuristic", games=200, max_cycles=3)
    assert (result.games, result.truncated, result.win_rate, result.low) == (200, 200, 0, 0)
    assert 0.01 < result.high < 0.05
    assert (result.wins, result.draws, result.losses, result.by_seat) == (0, 200, 0, [0.5, 0.5])
    assert result.score_low < result.score == 0.5 < result.score_high


def test_luck_adjustment_stays_unbiased_when_many_games_are_truncated():
    settings = {"players": 2, "max_cycles": 15, "games": 4000}
    result = evaluate("family_reunion", "heuristic", **settings)
    truth = evaluate("family_reunion", "heuristic", **settings | {"games": 120_000, "seed": 1})
    assert 1000 < result.truncated < 3900
    assert result.low < truth.win_rate < result.high
    assert result.score_low < truth.score < result.score_high
    assert truth.score == pytest.approx((truth.wins + truth.draws / 2) / truth.games)
    assert result.score_estimate.margin < result.plain_score.margin


def test_luck_adjustment_agrees_with_a_long_plain_run_and_halves_the_games_needed():
    adjusted = evaluate(REUNION, "heuristic", games=8000)
    truth = evaluate(REUNION, "heuristic", games=120_000, seed=1)
    assert (adjusted.luck_adjusted, truth.luck_adjusted) == (True, False)
    assert adjusted.low < truth.win_rate < adjusted.high
    independent_margin = 1.96 * (truth.win_rate * (1 - truth.win_rate) / 8000) ** 0.5
    assert (independent_margin / adjusted.score_estimate.margin) ** 2 > 2
    assert adjusted.variance_ratio == pytest.approx(
        (independent_margin / adjusted.score_estimate.margin) ** 2, rel=0.05
    )


def test_measuring_luck_changes_no_game():
    on, off = (evaluate(REUNION, "random", games=500, adjust_luck=flag) for flag in (True, False))
    assert on.plain == off.score_estimate != on.score_estimate
    assert (on.by_seat, on.by_deal, on.mean_length) == (off.by_seat, off.by_deal, off.mean_length)


def test_luck_is_measured_in_an_edition_without_thing_cards():
    edition = REUNION.edition.to_dict() | {"thing_cards": [], "race_length": 1}
    edition["board"] = [space for space in edition["board"] if space != "thing"]
    result = evaluate("family_reunion", "heuristic", players=2, edition=edition, games=2000)
    assert result.score_estimate.margin < 0.9 * result.plain.margin


@pytest.mark.parametrize("length", [{"games": 1200}, {"precision": 0.025}])
def test_threads_change_nothing(length):
    one, three, reseeded = (
        evaluate(REUNION, "heuristic", threads=threads, seed=seed, chunk_games=300, **length)
        for threads, seed in ((1, 5), (3, 5), (1, 6))
    )
    assert one == three
    assert one.win_rate != reseeded.win_rate


def test_precision_stops_at_the_first_chunk_that_reaches_it_or_at_the_limit():
    settings = {"chunk_games": 200, "adjust_luck": False}
    result = evaluate(REUNION, "heuristic", precision=0.02, **settings)
    shorter = evaluate(REUNION, "heuristic", games=result.games - 200, **settings)
    assert result.score_estimate.margin <= 0.02 < shorter.score_estimate.margin
    assert evaluate(REUNION, "heuristic", precision=0.001, games=400, **settings).games == 400


def test_a_users_policy_is_called_on_the_calling_thread():
    threads = set()

    def policy(*arguments):
        threads.add(threading.current_thread())
        return first_legal(*arguments)

    evaluate(REUNION, policy, games=100, chunk_games=10, threads=4, adjust_luck=False)
    assert threads == {threading.current_thread()}


def test_memory_does_not_grow_with_games():
    def peak(games):
        tracemalloc.start()
        evaluate(REUNION, "random", games=games, chunk_games=1000, threads=1, adjust_luck=False)
        highest = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return highest

    peak(1000)
    assert peak(20_000) < 1.2 * peak(2000)


def test_a_network_samples_unless_told_otherwise_and_the_result_says_which(tmp_path):
    path = tmp_path / "weights.safetensors"
    untrained_network(REUNION).save(path)
    sampled, likeliest = (
        evaluate(REUNION, path, path, games=200, adjust_luck=False, **flag)
        for flag in ({}, {"deterministic": True})
    )
    assert (sampled.policy["mode"], likeliest.against["mode"]) == ("sampled", "deterministic")
    assert likeliest.by_deal == [0, 100, 0] != sampled.by_deal


def test_a_network_for_another_game_is_refused():
    with pytest.raises(AddamsError, match="made for players 2, not 4"):
        evaluate("family_reunion", untrained_network(REUNION))


def tampers(observations, masks, rng):
    masks[:] = 1
    return np.zeros(len(masks), int)


@pytest.mark.parametrize(
    ("policy", "cause"),
    [
        (raises, "raised KeyError: 'no such weight'"),
        (illegal, r"0 \(wait\) is illegal for seat \d of the deal with seed \d+; legal actions"),
        (tampers, "is illegal"),
        (lambda o, m, r: np.full(len(m), 10**6), "1000000 is illegal"),
        (lambda o, m, r: np.full(len(m), -1), "-1 is illegal"),
        (lambda o, m, r: m.argmax(axis=1)[:, None], r"not shape \(\d+, 1\)"),
        (lambda o, m, r: 1, r"not shape \(\)"),
        (lambda o, m, r: m.argmax(axis=1) * 1.0, "must be integers"),
        (lambda o, m, r: None, "must be integers"),
        (lambda o, m, r: [[1], [1, 2]], "inhomogeneous"),
    ],
)
def test_a_faulty_policy_stops_the_run_with_its_name_and_the_seed(policy, cause):
    for pair in ((policy, "random"), ("random", policy)):
        with pytest.raises(AddamsError, match=f"policy {policy.__name__} .*seed 41.*{cause}"):
            evaluate(REUNION, *pair, games=20, seed=41)


@pytest.mark.parametrize(
    "bad",
    [
        *({"games": games} for games in (0, 1.5, 10**11)),
        *({"precision": precision} for precision in (0, 5, float("nan"), "0.01")),
        *({"seed": -1}, {"threads": 0}, {"chunk_games": 10**7}, {"adjust_luck": "no"}),
        {"until_decided": "no"},
    ],
)
def test_a_bad_setting_is_refused_by_name(bad):
    with pytest.raises(AddamsError, match=f"^{next(iter(bad))} must"):
        evaluate("card_game", "random", **bad)


def test_the_command_prints_what_it_takes_to_repeat_it():
    command = "evaluate family_reunion heuristic --players 2 --games 300 --seed 9"
    printed = json.loads(CliRunner().invoke(main, f"{command} --json").stdout)
    settings = printed["settings"]
    again = evaluate(
        settings["game"],
        printed["policy"]["source"],
        printed["against"]["source"],
        **{key: settings[key] for key in ("seed", "games", "precision", "adjust_luck")},
        **settings["options"],
    )
    for key in ("win_rate", "low", "high", "games", "truncated"):
        assert printed[key] == getattr(again, key)
    text = CliRunner().invoke(main, command).stdout
    for fact in (f"{again.win_rate:.1%}", "seed=9", "players=2", again.policy["digest"], "numba"):
        assert fact in text


def test_evaluating_needs_no_extra_and_a_tournament_names_the_one_it_needs():
    script = """import sys
sys.modules.update(dict.fromkeys(["choix", "jinja2", "matplotlib", "ray", "torch"]))
from addams_agents.cli import main
main("evaluate card_game random --games 4".split(), standalone_mode=False)
main("tournament card_game random heuristic --out unused".split())"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "random scores 50.0%" in result.stdout
    assert result.stderr.startswith("Error: this needs choix")
    assert "[arena]" in result.stderr


@functools.cache
def deals_between_equals(players):
    """The winners and the luck of 40,000 real games of Reunion."""
    game = addams_env.game("family_reunion", players=players)
    entrant = enter("equal", slipping(0.5, players=players), game)
    match = Plan(game, 0, 40_000, None, True, 8192).match([entrant, entrant])
    chunks = [match.play(index) for index in range(match.chunks)]
    return np.vstack([c.winners for c in chunks]), np.vstack([c.luck for c in chunks])


@pytest.mark.slow
@pytest.mark.parametrize("players", [2, 4])
def test_real_deals_are_unbiased_and_independent(players):
    """So matches that are drawn from them, as below, are like matches that are played afresh."""
    winners, luck = deals_between_equals(players)
    wins = (winners == 0).sum(axis=1)
    for deviations in wins - 1, wins - 1 - luck[:, 0]:
        assert abs(deviations.mean()) < 3 * deviations.std() / len(wins) ** 0.5
        for size in 10, 100:
            sums = deviations.reshape(-1, size).sum(axis=1)
            assert abs(sums.var() / (size * deviations.var()) - 1) < 3 * (2 / len(sums)) ** 0.5


@pytest.mark.slow
@pytest.mark.parametrize("players", [2, 4])
def test_no_bet_of_the_sequential_test_gains_from_subtracted_luck(players):
    """Its guarantee rests on this, which is a theorem only for scores with known limits."""
    winners, luck = deals_between_equals(players)
    scores = (winners == 0).mean(axis=1) - luck[:, 0] / players
    print(f"{players} players: {np.mean(abs(scores - 0.5) > 0.5 + _LUCK_REACH):.3%} out of reach")
    for side, reach in (1, 1 / players), (-1, 1 - 1 / players):
        gains = side * (scores - scores.mean())[:, None] / (reach + _LUCK_REACH)
        assert np.exp(_STAKES * gains - _RISKS * gains**2).mean(axis=0).max() <= 1 + 1e-12


@pytest.mark.slow
@pytest.mark.parametrize(
    ("players", "has_luck", "settings"),
    [
        (2, False, {"games": 400}),
        (2, True, {"games": 400}),
        (4, True, {"games": 400}),
        (2, False, {"games": 10**6, "precision": 0.03, "chunk_deals": 100}),
        (2, True, {"games": 10**6, "precision": 0.025, "chunk_deals": 100}),
        (2, True, {"games": 2000, "until_decided": True}),
    ],
    ids=str,
)
def test_the_interval_covers_the_truth_in_95_percent_of_matches(players, has_luck, settings):
    (winners, luck), rng = deals_between_equals(players), np.random.default_rng(0)
    luck, truth = (luck - luck.mean(axis=0)) * has_luck, (winners == 0).mean()

    def play(deals):
        drawn = rng.integers(len(winners), size=deals)
        return chunk_of(winners[drawn], luck[drawn])

    tallies = (simulated_match(play, players, value=has_luck, **settings) for _ in range(1000))
    covered = sum((found := tally.estimate(0)).low <= truth <= found.high for tally in tallies)
    print(f"{players} players, luck {has_luck}, {settings}: {covered} of 1000")
    assert covered >= 950 if "until_decided" in settings else 930 <= covered <= 970


@pytest.mark.slow
def test_the_interval_covers_the_truth_in_95_percent_of_fresh_matches_of_a_small_game():
    game = addams_env.game("card_game_hand", deck="2-1-1-1", hand_size=2, max_cycles=3)
    results = (evaluate(game, "random", games=400, seed=seed) for seed in range(1000))
    covered = sum(result.score_low <= 0.5 <= result.score_high for result in results)
    print(f"fresh matches: {covered} of 1000")
    assert 930 <= covered <= 970


@pytest.mark.slow
def test_the_luck_adjusted_and_plain_win_rates_agree_over_many_games():
    result = evaluate(REUNION, "heuristic", slipping(0.2), games=240_000, chunk_games=8192, seed=1)
    # The plain rate is the adjusted one plus luck that is uncorrelated with it.
    error = (result.plain.margin**2 - result.score_estimate.margin**2) ** 0.5 / 1.96
    print(f"adjusted {result.win_rate:.4f}, plain {result.plain.value:.4f}, error {error:.4f}")
    assert abs(result.win_rate - result.plain.value) < 3 * error
