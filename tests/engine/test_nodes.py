"""Explicit chance: the same games as a seed plays, and information that hides what it should."""

import collections
import copy
import itertools
import tracemalloc
import weakref

import numpy as np
import pytest
from play import LARGEST, SMALLEST, each, each_game, pickled, random_nodes, short

import addams_env
from addams_env import AddamsError, Node
from addams_env.seating.policy import as_policy
from addams_env.seating.slots import Slots

TINY = addams_env.game("card_game_hand", deck="2-1-1-1", hand_size=2, max_cycles=3)
TABLES = [
    addams_env.game("card_game", players=3, max_cycles=8),
    addams_env.game("card_game_pickup", players=4, deck="3-3-2-1", max_cycles=10),
    addams_env.game("card_game_hand", max_cycles=6),
    addams_env.game("card_game_hand", players=3, deck="4-4-3-2", hand_size=2, max_cycles=14),
    addams_env.game("family_reunion", players=2),
    addams_env.game("family_reunion", players=5, max_cycles=60),
    addams_env.game("family_reunion", players=3, edition=SMALLEST, max_cycles=30),
    addams_env.game("family_reunion", players=2, edition=LARGEST, max_cycles=30),
]


def decisions(game, rng):
    return [node for node in random_nodes(game, rng) if not node.is_chance]


def test_outcomes_are_kinds_with_their_share_of_the_cards_left():
    node = Node(TINY)
    assert node.chances() == {0: 2 / 5, 1: 1 / 5, 2: 1 / 5, 3: 1 / 5}
    assert (node.move_name(3), node.player, node.rewards()) == ("deal: wild", None, [0, 0])
    assert node.child(3).chances() == {0: 2 / 4, 1: 1 / 4, 2: 1 / 4}
    dealt = Node(TINY, [3, 0, 1, 0])
    assert [seat.hand for seat in dealt.view(None).seats] == [("morticia", "wild"), ("gomez",) * 2]
    assert (dealt.player, dealt.moves, dealt.chances()) == (0, (2, 4), {})


def test_a_spin_has_the_spinners_values():
    game = addams_env.game("family_reunion", edition=SMALLEST | {"spinner": [1, 13, 2, 13]})
    nodes = (node for node in random_nodes(game, np.random.default_rng(0)) if node.is_chance)
    spin = next(node for node in nodes if node.move_name(node.moves[0]).startswith("spin"))
    assert spin.chances() == {1: 1 / 4, 2: 1 / 4, 13: 2 / 4}


def measures(states, cycles):
    """A row for each finished game: its length, and all that lies on its table."""
    return np.column_stack([cycles, states]).astype(float)


@pytest.mark.parametrize("count", [60, pytest.param(3000, marks=pytest.mark.slow)])
@each(TABLES[1::3] + TABLES[:1] + TABLES[3:4])
def test_games_by_explicit_chance_end_as_the_batchs_do(game, count):
    rng = np.random.default_rng(0)
    ends = [decisions(game, rng)[-1].as_batch() for _ in range(count)]
    explicit = np.vstack([measures(end.state(), end.cycles()) for end in ends])
    games = addams_env.batch(game, 20_000, seed=0, autoreset=False)
    step = games.reset()
    while not (step.terminated | step.truncated).all():
        step = games.step(addams_env.random_policy(None, step.action_mask, rng), observe=False)
    seeded = measures(games.state(), games.cycles())
    common = seeded.var(axis=0) > 5 / count  # so that a mean is close to normal
    errors = (explicit.mean(axis=0) - seeded.mean(axis=0))[common] / seeded.std(axis=0)[common]
    assert common.sum() > 3 and np.abs(errors).max() < 4.5 * np.sqrt(1 / count + 1 / len(games))


@each(TABLES)
def test_a_resampled_node_looks_the_same_to_the_seat_and_owes_nothing_to_the_truth(game):
    rng, differences = np.random.default_rng(0), 0
    for _ in range(4):
        nodes = decisions(game, rng)
        for node in [nodes[0], *rng.choice(nodes, 3)]:
            seat = rng.integers(game.players)
            twin = node.resample(seat, rng)
            assert (twin.information(seat), twin.player) == (node.information(seat), node.player)
            assert twin.observe(seat)[0].tolist() == node.observe(seat)[0].tolist()
            again = (each.resample(seat, np.random.default_rng(1)) for each in (node, twin))
            assert len({str(each.view(None)) for each in again}) == 1
            differences += twin.history != node.history
    assert differences >= 4


def test_resampling_draws_each_possible_deal_evenly():
    """Seat 1 holds Gomez and Morticia, and seat 0 has committed a card."""
    node, rng = Node(TINY, [3, 0, 0, 1, 4]), np.random.default_rng(0)
    drawn = collections.Counter(node.resample(1, rng).history for _ in range(600))
    hands = itertools.permutations([0, 2, 3], 2)
    assert set(drawn) == {(a, 0, b, 1, card + 1) for a, b in hands for card in (a, b)}
    assert 25 < min(drawn.values()) <= max(drawn.values()) < 80


def test_a_committed_choice_changes_nothing_for_another_seat():
    rng = np.random.default_rng(0)
    for node in decisions(TABLES[3], rng)[:-1:2]:  # those where nobody has chosen yet
        children = [node.child(action) for action in node.moves]
        for seat in range(3):
            strings = {child.information(seat) for child in children}
            assert len(strings) == (len(children) if seat == node.player else 1)


@each(TABLES[:1] + TABLES[2:6])
def test_swapping_two_hidden_cards_changes_nothing_until_a_seat_sees_a_difference(game):
    """Two worlds are told apart by a seat's information exactly when it has been shown both."""
    rng, hidden_for = np.random.default_rng(0), 0
    for _ in range(6):
        nodes = list(random_nodes(game, rng))
        moves = list(nodes[-1].history)
        dealt = next(index for index, node in enumerate(nodes) if not node.is_chance)
        one = rng.integers(game.players, min(dealt, 24) - 1)
        moves[one], moves[one + 1] = moves[one + 1], moves[one]
        twin, has_seen = Node(game, moves[:dealt]), [False] * game.players
        for node, move in zip(nodes[dealt:], moves[dealt:], strict=False):
            if node.is_chance != twin.is_chance or move not in twin.moves:
                break
            for seat in range(game.players * (not node.is_chance)):
                shown = ((n.view(seat), n.witnessed(seat).tolist()) for n in (node, twin))
                has_seen[seat] |= next(shown) != next(shown)
                assert (node.information(seat) != twin.information(seat)) == has_seen[seat]
                hidden_for += not has_seen[seat] and node.view(None) != twin.view(None)
            twin = twin.child(move)
    assert hidden_for > 10


@each_game
def test_information_only_grows(game):
    """Perfect recall: at each decision it starts with all of the seat's last one."""
    last = [""] * game.players
    for node in decisions(short(game, 20), np.random.default_rng(0))[:-1]:
        now = node.information(node.player)
        assert now.startswith(last[node.player]) and len(now) > len(last[node.player])
        last[node.player] = now


def test_a_node_is_copied_for_nothing_and_pickled_as_its_history():
    node = decisions(TINY, np.random.default_rng(0))[-2]
    assert copy.deepcopy(node) is node
    twin = pickled(node)
    assert (twin.history, twin.information(0)) == (node.history, node.information(0))


@pytest.mark.parametrize(
    ("history", "cause"),
    [
        ([3, 3], "outcome 3 is impossible"),
        ([200], "outcome 200"),
        ([-1], "outcome -1"),
        ([0.0], "outcome 0.0"),
        ([3, 0, 1, 0, 1], r"action 1 \(play_gomez\) is illegal"),
    ],
)
def test_an_impossible_move_is_refused(history, cause):
    with pytest.raises(AddamsError, match=cause):
        Node(TINY, history)


def test_a_finished_game_has_no_moves():
    end = decisions(TINY, np.random.default_rng(0))[-1]
    assert (end.moves, end.player, sum(end.rewards())) == ((), None, 0)
    with pytest.raises(AddamsError, match="the game is over"):
        end.child(1)


def test_a_long_game_takes_memory_in_proportion_and_is_copied_and_freed():
    node = Node(addams_env.game("family_reunion", players=2, edition=SMALLEST, max_cycles=5000))
    sizes, rng = [], np.random.default_rng(0)  # nobody ever takes the Food
    tracemalloc.start()
    for depth in (100, 1100, 2100):
        while node.depth < depth:
            node = node.child(rng.choice(node.moves) if node.is_chance else node.moves[0])
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[2] - sizes[1] < 1.2 * (sizes[1] - sizes[0])
    assert len(node.history) == 2100 and pickled(node).information(0) == node.information(0)
    first = weakref.ref(node.choices(0)[0][0])
    del node
    assert first() is None


def test_a_node_answers_all_that_turns_ask():
    class Reader:
        def act(self, turns, rng):
            assert turns.rulebook() == turns.game.checked_rulebook() and turns.board(0) == 0
            assert turns.text(0).endswith(str(turns.view(0))) and turns.seat(0) == node.player
            assert np.array_equal(turns.events(0), node.witnessed(node.player, since_deal=True))
            return turns.action_mask.argmax(axis=1)

    node = Node(TINY, [0, 1, 2, 3])
    policy = Slots(1, 2, 0).bind_at(as_policy(Reader()), node)
    observation, mask = node.observe(node.player)
    assert policy(observation[None], mask[None], None) == node.moves[0]
