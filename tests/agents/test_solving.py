"""Exact values, best responses and equilibria, from Python and from the command line."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import addams_env
from addams_agents import evaluate, exploit_exactly, load_policy, solve
from addams_agents.cli import main
from addams_agents.policies.network import Network
from addams_agents.policies.tabular import Tabular
from addams_env import AddamsError, Node

TINY = addams_env.game("card_game_hand", deck="2-1-1-1", hand_size=2, max_cycles=3)
FLAGS = "card_game_hand", "--deck", "2-1-1-1", "--hand-size", "2", "--max-cycles", "3"
SMALL = [
    addams_env.game(TINY, max_cycles=2),
    addams_env.game("card_game_hand", players=3, deck="2-1-1-1", hand_size=2, max_cycles=2),
    addams_env.game("card_game_pickup", deck="2-1-1-1", max_cycles=4),
    addams_env.game("card_game", deck="1-1-2-1", max_cycles=3),
]
STORED = Path(__file__).parents[1] / "data" / "equilibrium-v1.safetensors"


def addams(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


def within_noise(result, expected):
    """An evaluation's mean reward, since these games are often truncated."""
    wins = result.win_rate * result.games
    reward = (wins - (result.games - result.truncated - wins)) / result.games
    return abs(reward - expected) < 4 / np.sqrt(result.games)


def test_the_smallest_game_has_the_figures_of_an_independent_solver():
    uniform, solved = exploit_exactly(TINY, "random"), solve(TINY)
    assert uniform.values == pytest.approx([11 / 48, -11 / 48], abs=1e-12)
    assert (uniform.nash_conv, uniform.samples) == (pytest.approx(2 / 3, abs=1e-12), None)
    assert solved.value == pytest.approx(0.2125, abs=1e-9) and solved.nash_conv < 1e-9


@pytest.mark.parametrize("game", SMALL, ids=repr)
def test_the_walk_finds_what_visiting_every_node_finds(game):
    seen = set()

    def values(node):
        if node.is_over:
            return np.array(node.rewards())
        if not node.is_chance:
            seen.add((node.player, node.information(node.player)))
        chances = node.chances() or dict.fromkeys(node.moves, 1 / len(node.moves))
        return sum(chance * values(node.child(move)) for move, chance in chances.items())

    result = exploit_exactly(game, "random")
    assert result.values == pytest.approx(values(Node(game)))
    assert result.information_sets == len(seen)


@pytest.mark.parametrize("game", SMALL[2:], ids=repr)
def test_the_other_card_games_are_solved_too(game):
    assert solve(game).nash_conv < 1e-9


def test_a_best_response_wins_in_the_arena_what_it_is_said_to():
    result = exploit_exactly(TINY, "heuristic")
    played = evaluate(TINY, result.best_response, "heuristic", games=4000)
    assert result.samples is None and np.mean(result.best_values) > 0.1
    assert within_noise(played, np.mean(result.best_values))


def test_a_network_is_measured_as_it_plays():
    rng, inputs, actions = np.random.default_rng(0), TINY.observation_layout.size, 5
    shapes = {"trunk.0.weight": (8, inputs), "trunk.0.bias": 8, "head.weight": (actions, 8)}
    tensors = {name: rng.normal(0, 0.4, size) for name, size in shapes.items()}
    tensors["head.bias"] = np.zeros(actions)
    figures = []
    for is_greedy in (False, True):
        network = Network(TINY, "observation", tensors, deterministic=is_greedy)
        exact = exploit_exactly(TINY, network)
        sampled = exploit_exactly(TINY, network.__call__, samples=1000)
        assert (exact.samples, sampled.samples) == (None, 1000)
        assert sampled.nash_conv == pytest.approx(exact.nash_conv, abs=0.02)
        assert "estimate" in str(sampled) and "estimate" not in str(exact)
        figures.append(max(exact.policy.at(Node(TINY, [3, 0, 1, 0])).values()))
    assert figures[0] < figures[1] == 1


class Hidden:
    """A tabular policy that can only be asked."""

    def __init__(self, tabular):
        self.act = tabular.act


def test_a_policy_with_memory_is_measured_by_asking_it():
    game = SMALL[0]
    response = exploit_exactly(game, "random").best_response
    exact, asked = (exploit_exactly(game, p, samples=2) for p in (response, Hidden(response)))
    assert asked.samples == 2 and asked.best_values == pytest.approx(exact.best_values)


class Stubborn:
    """Draws its lowest or highest card at first, and keeps to that for the game."""

    def __init__(self):
        self.is_high = {}

    def act(self, turns, rng):
        for slot in turns.slot[turns.is_first]:
            self.is_high[slot] = rng.random() < 0.5
        pairs = zip(turns.slot, turns.action_mask, strict=True)
        return [mask.nonzero()[0][-int(self.is_high[slot])] for slot, mask in pairs]


def test_a_policys_secret_coin_is_followed_from_choice_to_choice():
    policy = exploit_exactly(SMALL[0], Stubborn(), samples=200).policy
    first = Node(SMALL[0], [3, 0, 1, 0])  # seat 0 has Morticia and a Wild, and draws the Children
    assert policy.at(first) == pytest.approx({2: 0.5, 4: 0.5}, abs=0.15)
    # Its Wild took Gomez, and seat 1 has chosen.
    next_choice = Node(SMALL[0], [3, 0, 1, 0, 4, 1, 0, 1])
    assert policy.at(next_choice) == {2: 0, 3: 1}


def test_the_commands_save_policies_that_play_by_name(tmp_path):
    saved, response = tmp_path / "equilibrium", tmp_path / "response.safetensors"
    solved = json.loads(addams("solve", *FLAGS, "--out", saved, "--json").stdout)
    assert solved["value"] == pytest.approx(0.2125) and solved["nash_conv"] < 1e-9
    again = json.loads(addams("exploit", *FLAGS, saved, "--exact", "--json").stdout)
    assert again["values"] == pytest.approx(solved["values"]) and again["nash_conv"] < 1e-9
    printed = addams("exploit", *FLAGS, "random", "--exact", "--out", response).stdout
    assert "NashConv of random-v1 is 0.6667" in printed and "+0.2292  +0.5667" in printed
    assert within_noise(evaluate(TINY, response, "random", games=2000), 1 / 3)
    assert addams("record", *FLAGS, saved, response, "--out", tmp_path / "g.jsonl").exit_code == 0
    assert "already exists" in addams("solve", *FLAGS, "--out", saved).stderr


def test_a_file_with_a_shipped_policys_name_is_offered_by_its_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name = re.findall(r"Use (\S+) wherever", addams("solve", *FLAGS, "--out", "random").stdout)[0]
    assert exploit_exactly(TINY, name).nash_conv < 1e-9


@pytest.mark.parametrize("value", [np.nan, 1.0, 0.2])
def test_a_table_that_holds_no_probabilities_is_neither_measured_nor_played(value):
    table = load_policy(STORED, TINY).tensors
    faulty = Tabular(TINY, table["recalls"], np.full(table["probabilities"].shape, value))
    for use in exploit_exactly, evaluate:
        with pytest.raises(AddamsError, match="probabilities must sum to 1"):
            use(TINY, faulty)


def test_a_stored_equilibrium_is_still_one():
    assert exploit_exactly(TINY, STORED).nash_conv < 1e-9


@pytest.mark.parametrize("change", [{"max_cycles": 4}, {"deck": "1-2-1-1"}, {"hand_size": 1}])
def test_a_tabular_policy_refuses_another_game(change):
    with pytest.raises(AddamsError, match=f"for {next(iter(change))}"):
        load_policy(STORED, TINY, **change)
    with pytest.raises(AddamsError, match=r"was made for|knows only"):
        exploit_exactly(TINY, load_policy(STORED, TINY), **change)


def test_a_tabular_policy_refuses_a_node_of_another_game():
    node = Node(addams_env.game(TINY, deck="1-2-1-1"), [3, 0, 1, 1])
    with pytest.raises(AddamsError, match="was made for deck"):
        load_policy(STORED, TINY).at(node)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("solve", "card_game_hand", "--max-cycles", 3), "e[0-9]+ histories. The limit is"),
        (("solve", "card_game", "--deck", "1-1-1-2"), "of up to 500 moves, and longer ones"),
        (("exploit", "family_reunion", "random", "--exact", "--max-cycles", 2), "too large"),
        (("solve", "card_game_hand", "--out", "x.ONNX"), "would be read as ONNX"),
        (("solve", *FLAGS, "--players", 3), "only two-player games"),
        (("exploit", *FLAGS, "random", "--exact", "--minutes", 1), "takes no --minutes"),
        (("exploit", *FLAGS, "random", "--samples", 9), "goes with --exact"),
        (("exploit", *FLAGS, "search", "--exact", "--samples", 0), "samples must be"),
        (("exploit", *FLAGS, "champion-v1", "--exact"), "trained for deck"),
    ],
)
def test_a_question_without_an_exact_answer_is_refused(arguments, cause):
    result = addams(*arguments)
    assert result.exit_code and re.search(cause, result.stderr)


class Giving:
    def __init__(self, probabilities):
        self.probabilities = probabilities

    __call__ = staticmethod(addams_env.random_policy)


@pytest.mark.parametrize(
    ("policy", "cause"),
    [
        (lambda _, masks, rng: np.zeros(len(masks), int), r"0 \(wait\) is illegal"),
        (Giving(lambda _, masks: masks), "sum to 1"),
        (Giving(lambda _, masks: np.full(masks.shape, 0.2)), "legal actions"),
        (Giving(lambda _, masks: masks * np.nan), "sum to 1"),
        (Giving(lambda _, masks: masks[0]), "shape"),
    ],
)
def test_a_faulty_policy_is_named(policy, cause):
    with pytest.raises(AddamsError, match=f"policy .* failed: .*{cause}"):
        exploit_exactly(TINY, policy)
