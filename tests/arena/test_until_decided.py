"""The sequential test."""

import json

import numpy as np
import pytest
from click.testing import CliRunner
from scipy.stats import norm
from simulation import independent_games, simulated_match

import addams_env
from addams_agents import evaluate, text_policy
from addams_agents.arena.sequential import anytime_margin
from addams_agents.cli import main

FIVE = addams_env.game("card_game_hand", deck="2-1-1-1", hand_size=2, max_cycles=3)
REUNION = addams_env.game("family_reunion", players=2)


def trials(count, players, lead, drawn=0.0):
    """The decisions, the games played, and whether the last interval held the truth."""
    truth = 1 / players + lead
    play = independent_games(truth, players, np.random.default_rng(0), drawn)
    tallies = [simulated_match(play, players, 10_000, until_decided=True) for _ in range(count)]
    held = [tally.estimate(0).low <= truth <= tally.estimate(0).high for tally in tallies]
    return np.array([t.decision() for t in tallies]), np.array([t.games for t in tallies]), held


def games_of_a_fixed_test(lead, players):
    """Two-sided at 5%, with a power of 80%."""
    return (norm.ppf(0.975) + norm.ppf(0.8)) ** 2 * (players - 1) / players**2 / lead**2


@pytest.mark.parametrize(("centre", "truth"), [(0.5, 0.5), (1 / 6, 1 / 6), (0.5, 0.97)])
def test_looking_after_every_deal_rarely_rules_the_truth_out(centre, truth):
    """Exactly, by following every sequence of wins and losses, which vary the most."""
    alive, least_wins = np.ones(1), 0
    for deals in range(1, 1001):
        alive = np.convolve(alive, [1 - truth, truth])  # by the number of wins
        while least_wins <= deals:  # that rule the truth out
            deviations = least_wins * (1 - centre) ** 2 + (deals - least_wins) * centre**2
            if least_wins / deals - anytime_margin(deals, deviations, centre, 0.025) > truth:
                break
            least_wins += 1
        alive[least_wins:] = 0
    assert 1 - alive.sum() <= 0.025


@pytest.mark.parametrize("count", [20, pytest.param(1000, marks=pytest.mark.slow)])
@pytest.mark.parametrize(("players", "lead"), [(2, 0.05), (6, 0.05), (4, -0.05)])
def test_a_lead_of_5_points_takes_under_half_the_games_of_a_fixed_test_for_2(count, players, lead):
    decisions, games, held = trials(count, players, lead)
    fixed = games_of_a_fixed_test(0.02, players)
    print(f"{players} players: {games.mean():.0f} games, not {fixed:.0f}; held {np.mean(held)}")
    assert set(decisions) == {"better" if lead > 0 else "worse"}
    assert games.mean() < fixed / 2 and np.mean(held) >= 0.95


@pytest.mark.slow
@pytest.mark.parametrize(("players", "drawn"), [(2, 0), (4, 0.3)])
def test_equal_policies_are_called_different_in_at_most_5_percent_of_trials(players, drawn):
    wrong = (trials(1000, players, 0, drawn)[0] != "undecided").sum()
    print(f"{players} players: {wrong} of 1000")
    assert wrong <= 50


@pytest.mark.slow
def test_so_are_equal_policies_that_really_play():
    runs = [evaluate(FIVE, "random", games=2000, until_decided=True, seed=n) for n in range(200)]
    wrong = sum(result.decision != "undecided" for result in runs)
    print(f"{wrong} of 200")
    assert wrong <= 10


def test_it_stops_at_the_decision_or_the_precision_or_the_limit():
    better, worse, equal, close_enough = (
        evaluate(FIVE, policy, against, until_decided=True, **limit)
        for policy, against, limit in (
            ("heuristic", "random", {}),
            ("random", "heuristic", {}),
            ("random", "random", {"games": 500}),
            ("random", "random", {"precision": 0.05}),
        )
    )
    assert (better.decision, worse.decision) == ("better", "worse")
    assert worse.score_high < 0.5 < better.score_low and max(better.games, worse.games) < 5000
    assert better.score == pytest.approx((better.wins + better.draws / 2) / better.games)
    assert (equal.decision, equal.games) == ("undecided", 500)
    assert close_enough.decision == "undecided" and 0.04 < close_enough.score_estimate.margin < 0.05


def test_every_interval_is_wider_than_one_for_a_fixed_number_of_games():
    game = addams_env.game(REUNION, edition="test-v1:2", observation="general")
    early, fixed = (
        evaluate(game, "random", games=400, adjust_luck=False, until_decided=flag)
        for flag in (True, False)
    )
    pairs = [(early.by_board[board], fixed.by_board[board]) for board in fixed.by_board]
    pairs += [(getattr(early, e), getattr(fixed, e)) for e in ("estimate", "plain", "plain_score")]
    assert all(wide.margin > 1.3 * narrow.margin for wide, narrow in pairs)


def test_neither_threads_nor_the_chunk_size_change_anything():
    one, other = (
        evaluate(REUNION, "heuristic", until_decided=True, threads=threads, chunk_games=chunk)
        for threads, chunk in ((1, 10), (3, None))
    )
    assert one == other and one.luck_adjusted and one.decision == "better"


def test_a_policy_that_forfeits_is_soon_found_worse():
    game = addams_env.game("card_game_hand", players=3)
    silent = text_policy(lambda prompts: ["?"] * len(prompts), game, on_invalid="forfeit")
    result = evaluate(game, silent, until_decided=True)
    assert result.decision == "worse" and result.forfeits == result.games < 100


def test_the_command_prints_the_decision_and_how_to_repeat_it():
    command = "evaluate card_game_hand heuristic --until-decided"
    text = CliRunner().invoke(main, command).stdout
    assert "decision better than its opponent" in text and "until_decided=True" in text
    printed = json.loads(CliRunner().invoke(main, f"{command} --json").stdout)
    assert (printed["decision"], printed["settings"]["until_decided"]) == ("better", True)
