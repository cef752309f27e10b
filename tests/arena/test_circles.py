"""Circles of policies that beat each other, and the equilibrium mixture."""

import csv
import itertools
import json

import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.stats import binomtest
from simulation import chunk_of, independent_games, simulated_match, simulated_tournament

from addams_agents import tournament
from addams_agents.arena.circles import find_circles, find_equilibrium
from addams_agents.arena.match import Match
from addams_agents.arena.ratings import score_matrix
from addams_agents.arena.standings import Standings
from addams_agents.arena.tally import Estimate
from addams_agents.cli.tournament import print_standings

# A policy's first letter says how it plays. The weak one loses to all the others.
LEADS = {"rs": 0.1, "sp": 0.2, "pr": 0.1, "rw": 0.15, "pw": 0.15, "sw": 0.15}
MIXTURE = {"rock": 0.5, "paper": 0.25, "scissors": 0.25}  # each has the lead between the other two


def lead(a, b):
    return LEADS.get(a[0] + b[0], 0) - LEADS.get(b[0] + a[0], 0)


def played(names, lead, players=2, games=20_000, seed=0):
    methods, rng = {name: name for name in names}, np.random.default_rng(seed)
    return simulated_tournament(lambda a, b: 1 / players + lead(a, b), methods, players, games, rng)


@pytest.mark.parametrize("players", [2, 4])
def test_a_planted_circle_is_reported_with_its_mixture(players):
    standings = played([*MIXTURE, "weak"], lead, players)
    (circle,) = standings.circles
    assert len(circle) == 3 and "rock scissors paper" in " ".join(circle * 2)
    assert standings.equilibrium == pytest.approx(MIXTURE | {"weak": 0}, abs=0.03)


@pytest.mark.parametrize("players", [2, 4])
def test_a_planted_ladder_has_no_circle_and_its_top_takes_all(players):
    standings = played("1234", lambda a, b: 0.04 * (int(a) - int(b)), players)
    assert (standings.circles, standings.equilibrium) == ([], {"4": 1, "3": 0, "2": 0, "1": 0})
    assert "No circle" in repr(standings)


def test_copies_split_one_share():
    found = played([*MIXTURE, "rock too", "weak"], lead).equilibrium
    assert found["rock"] == found["rock too"]
    assert found == pytest.approx(dict.fromkeys(found, 0.25) | {"weak": 0}, abs=0.03)
    found = played(["rock", "rock too", "weak"], lead).equilibrium
    assert found == {"rock": 0.5, "rock too": 0.5, "weak": 0}


def test_a_policy_that_is_shown_to_lose_and_beats_nobody_gets_no_share():
    """Both are close to the first, but the second is shown to beat the third."""
    scores = 0.5 + np.array([[0, 0, 0.015], [0, 0, 0.03], [-0.015, -0.03, 0]])
    matrix = {
        a: {b: Estimate(*(scores[a, b] + [0, -0.02, 0.02])) for b in range(3) if b != a}
        for a in range(3)
    }
    assert find_equilibrium(matrix) == {0: 0.5, 1: 0.5, 2: 0}


@pytest.mark.parametrize("count", [20, pytest.param(1000, marks=pytest.mark.slow)])
@pytest.mark.parametrize("seeds", [1, 2])
def test_noise_among_equal_methods_makes_no_circle_and_rarely_a_favourite(seeds, count):
    rng, circles, even = np.random.default_rng(0), 0, 0
    methods = {method: [f"{method}{seed}" for seed in range(seeds)] for method in "abcdef"}
    spread, games = (0, 200) if seeds == 1 else (0.05, 2000)  # seeds differ more than deals do
    for _ in range(count):
        skill, sides = {n: rng.normal(0, spread) for team in methods.values() for n in team}, {}
        for a, b in itertools.combinations(skill, 2):
            tally = simulated_match(independent_games(0.5 + skill[a] - skill[b], 2, rng), 2, games)
            sides[a, b], sides[b, a] = (tally, 0), (tally, 1)
        matrix = score_matrix(methods, sides, at_once=True)
        circles += bool(find_circles(matrix))
        even += np.ptp(list(find_equilibrium(matrix).values())) < 0.001
    print(f"of {count}, {seeds} seeds: {circles} with a circle, {even} with an even mixture")
    # Some pair may seem to differ in 5% of tournaments, and then the mixture is uneven.
    assert circles == 0 and binomtest(int(count - even), count, 0.05, "greater").pvalue > 0.05


def test_two_seeds_are_too_few_to_establish_a_lead_that_one_interval_shows():
    """Student's t for so few seeds grows faster than the normal does, as pairs are added."""
    skill = {f"{m}{seed}": (m == "a") * 0.2 + seed * 0.035 for m in "abcdef" for seed in (0, 1)}
    rng, policies = np.random.default_rng(0), {name: {"method": name[0]} for name in skill}
    tallies = [
        simulated_match(independent_games(0.5 + skill[a] - skill[b], 2, rng), 2, 20_000, (a, b))
        for a, b in itertools.combinations(skill, 2)
        if a[0] != b[0]
    ]
    standings = Standings.of({}, policies, tallies)
    assert all(score.low > 0.57 for score in standings.win_matrix["a"].values())
    assert standings.equilibrium == pytest.approx(dict.fromkeys("abcdef", 1 / 6))


@pytest.mark.parametrize("size", [2, 5, 12, 40])
def test_the_mixture_of_exact_scores_is_a_linear_programs_and_circles_are_real(size):
    rng = np.random.default_rng(size)
    for _ in range(5):
        leads = np.triu(rng.uniform(-0.3, 0.3, (size, size)), 1)
        leads -= leads.T
        matrix = {
            a: {b: Estimate(*[0.5 + leads[a, b]] * 3) for b in range(size) if b != a}
            for a in range(size)
        }
        exact = linprog(np.zeros(size), leads, np.zeros(size), np.ones((1, size)), [1]).x
        assert list(find_equilibrium(matrix).values()) == pytest.approx(exact, abs=0.001)
        circles = find_circles(matrix)
        assert all((leads[circle, np.roll(circle, -1)] > 0).all() for circle in circles)
        walks = sum(np.linalg.matrix_power(1.0 * (leads > 0), n) for n in range(1, size + 1))
        assert {each for circle in circles for each in circle} == {
            *np.flatnonzero(walks.diagonal())
        }


def test_every_output_has_the_circle_and_the_mixture(tmp_path, monkeypatch, capsys, no_plots):
    def planted(match, index, stop=None):
        has_lost = lead(*(entrant.name for entrant in match.entrants)) < 0
        return chunk_of(np.full((match.deals_in(index), 2), int(has_lost)))

    monkeypatch.setattr(Match, "play", planted)
    standings = tournament("card_game", dict.fromkeys(MIXTURE, "random"), games=60, out=tmp_path)
    print_standings(standings, tmp_path)
    for text in capsys.readouterr().out, (tmp_path / "report.html").read_text(), repr(standings):
        assert "rock beats scissors" in text and text.count("33%") == 3
    stored = json.loads((tmp_path / "results.json").read_text())
    assert (stored["circles"], stored["equilibrium"]) == (standings.circles, standings.equilibrium)
    with (tmp_path / "results.csv").open() as file:
        rows = list(csv.DictReader(file))
    shares = [float(row["value"]) for row in rows if row["measure"] == "equilibrium_share"]
    wins = {row["policy"][0] + row["against"][0] for row in rows if row["measure"] == "circle_1"}
    assert (shares, wins) == (pytest.approx([1 / 3] * 3), {"rs", "sp", "pr"})
