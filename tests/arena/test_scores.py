"""Scores, and whether their intervals hold the truth."""

import itertools

import numpy as np
import pytest
from scipy.stats import binomtest
from simulation import simulated_tournament

import addams_env
from addams_agents import evaluate, survey, tournament
from addams_agents.arena.tally import score_from_counts

FIVE = addams_env.game("card_game_hand", deck="2-1-1-1", hand_size=2, max_cycles=3)


def test_equal_policies_score_an_even_share_where_games_are_drawn():
    result = evaluate(FIVE, "heuristic", "heuristic", games=2000)
    assert result.high < 0.45 and result.score == np.mean(result.by_seat) == 0.5
    assert (result.wins, result.draws) == (result.losses, result.truncated)
    assert "scores 50.0" in result.lines()[0]
    assert f"{result.wins} won, {result.draws} drawn" in repr(result)


def test_ratings_and_precision_go_by_score():
    standings = tournament(FIVE, ["heuristic", "random"], precision=0.02, chunk_games=100)
    result = standings.matches["heuristic"]["random"]
    assert result.score == pytest.approx((result.wins + result.draws / 2) / result.games)
    assert result.draws > 0.1 * result.games and 0.017 < result.score_estimate.margin <= 0.02
    lead = [400 * np.log10(score / (1 - score)) for score in result.score_estimate]
    assert standings.differences["heuristic"]["random"] == pytest.approx(lead, abs=2)


def test_a_survey_shares_each_draw_among_the_seats_that_played_it():
    found = survey("family_reunion", players=3, max_cycles=25, games=300)
    assert 30 < found.truncated < 290
    assert sum(seat.score for seat in found.seats) == pytest.approx(1)
    assert sum(mover.score * mover.games for mover in found.movers) == pytest.approx(300)
    assert sum(mover.draws for mover in found.movers) == 3 * found.truncated


def test_a_score_from_counts_has_wilsons_interval_and_draws_narrow_it():
    wilson = binomtest(300, 1000).proportion_ci(method="wilson")
    assert score_from_counts(300, 0, 1000, 2) == pytest.approx((0.3, *wilson), abs=1e-4)
    error = np.std([1] * 200 + [0.25] * 400 + [0] * 400) / 1000**0.5
    expected = 0.3, 0.3 - 1.96 * error, 0.3 + 1.96 * error
    assert score_from_counts(200, 400, 1000, 4) == pytest.approx(expected, abs=1e-3)


def expected_score(lead, players):
    return 1 / (1 + (players - 1) * 10 ** (-lead / 400))


def simulated(ratings, players, games, seeds, rng):
    """A tournament of known ratings, in which method 0 has several equal seeds."""
    methods = {f"{m}/{n}": m for m in range(len(ratings)) for n in range(seeds if m == 0 else 1)}

    def score(a, b):
        return expected_score(ratings[a] - ratings[b], players)

    return simulated_tournament(score, methods, players, games, rng)


def coverage(ratings, players, games, seeds, tournaments):
    """How often the intervals of ratings, of differences and of scores held the truth."""
    rng, ratings, held = np.random.default_rng(0), ratings - np.mean(ratings), []
    for _ in range(tournaments):
        found = simulated(ratings, players, games, seeds, rng)
        for a, b in itertools.permutations(range(len(ratings)), 2):
            lead = ratings[a] - ratings[b]
            figures = found.ratings[a], found.differences[a][b], found.win_matrix[a][b]
            truths = ratings[a], lead, expected_score(lead, players)
            held.append([f.low <= t <= f.high for f, t in zip(figures, truths, strict=True)])
    return np.mean(held, axis=0)


LOPSIDED = [
    ([600, 0], 2, 40, 1),
    ([1000, 0], 2, 40, 1),
    ([900, 0], 2, 40, 3),
    ([900, 800, 400, 0], 4, 60, 1),
]
MORE = [
    ([0, 0], 2, 40, 1),
    ([200, 0], 2, 40, 1),
    ([400, 0], 2, 8, 1),
    ([800, 0], 2, 40, 1),
    ([1200, 0], 2, 2000, 1),
    ([1000, 0], 4, 40, 1),
    ([1500, 1400, 1250, 1200, 1000, 550, 0], 2, 80, 1),
]


@pytest.mark.parametrize("setting", LOPSIDED[1:3], ids=str)
def test_intervals_hold_the_truth_in_short_lopsided_tournaments(setting):
    assert coverage(*setting, tournaments=40).min() >= 0.9


@pytest.mark.slow
@pytest.mark.parametrize("setting", LOPSIDED + MORE, ids=str)
def test_intervals_hold_the_truth_in_simulated_tournaments(setting):
    held = coverage(*setting, tournaments=300)
    print(setting, held.round(3))
    assert held.min() >= 0.92
