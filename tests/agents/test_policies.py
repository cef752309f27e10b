"""The shipped policies: legal, as strong as documented, and the same for ever."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import addams_env
from addams_agents import evaluate, load_policy
from addams_agents.policies.champions import CHAMPIONS
from addams_agents.policies.loader import NEWEST
from addams_env import AddamsError

WITH_CHOICES = ("card_game_pickup", "card_game_hand", "family_reunion")  # those with champions
TABLES = [
    (name, players)
    for name in WITH_CHOICES
    for players in range(2, 7 if name == "family_reunion" else 5)
]
VERSIONS = *NEWEST.values(), "search-v1", "champion-v1"
PINNED = Path(__file__).parents[1] / "data" / "policies"


def positions(name, count=64, steps=12, **options):
    games, rng = addams_env.batch(name, count, seed=1, **options), np.random.default_rng(1)
    step = games.reset()
    for _ in range(steps):
        step = games.step(addams_env.random_policy(step.observation, step.action_mask, rng))
    return games, step


@pytest.mark.parametrize(
    "policy", ["random", "heuristic", "search-v1@16", "champion-v1", "champion"]
)
@pytest.mark.parametrize(("name", "players"), [("card_game", 3), *TABLES])
def test_plays_only_legal_actions(policy, name, players):
    games, step = positions(name, 16, players=players)
    choose, rng = load_policy(policy, name, players=players), np.random.default_rng(0)
    for _ in range(25):
        step = games.step(choose(step.observation, step.action_mask, rng))
    assert games.is_sound().all()


@pytest.mark.parametrize("policy", VERSIONS)
@pytest.mark.parametrize("name", WITH_CHOICES)
def test_waits_when_it_is_not_asked_and_takes_no_rows(policy, name):
    games, step = positions(name, 4, players=4)
    seen = games.observe((step.player + 3) % 4)
    idle = seen.action_mask[:, 0] == 1
    choose, rng = load_policy(policy, name, players=4), np.random.default_rng(0)
    assert idle.any()
    assert (choose(*seen, rng)[idle] == 0).all()
    assert choose(seen.observation[:0], seen.action_mask[:0], rng).shape == (0,)


@pytest.mark.parametrize("policy", ["heuristic", "search-v1@64", "champion-v1", "champion"])
@pytest.mark.parametrize("name", WITH_CHOICES)
def test_threads_and_pickling_change_nothing(policy, name):
    _, step = positions(name, 40 if "search" in policy else 1500)
    one = load_policy(policy, name, threads=1)
    twins = one, load_policy(policy, name, threads=3), pickle.loads(pickle.dumps(one))
    first, *others = (twin(*step[:2], np.random.default_rng(5)) for twin in twins)
    assert all(np.array_equal(first, other) for other in others)


@pytest.mark.parametrize("policy", ["heuristic", "search-v1", "champion-v1", "champion"])
def test_refuses_rows_of_another_game_or_outside_the_space(policy):
    choose, rng = load_policy(policy, "family_reunion"), np.random.default_rng(0)
    with pytest.raises(AddamsError, match=r"observations must have shape \(games, 312\)"):
        choose(*positions("family_reunion", players=3)[1][:2], rng)
    observation, mask = positions("family_reunion")[1][:2]
    observation[3, 0] = 7
    with pytest.raises(AddamsError, match="observation 3 is outside the space"):
        choose(observation, mask, rng)


@pytest.mark.parametrize("policy", ["heuristic", "champion-v1"])
@pytest.mark.parametrize("name", WITH_CHOICES)
def test_nonsense_inside_the_space_still_gets_a_legal_action(policy, name):
    _, step = positions(name, 2000)
    rng, high = np.random.default_rng(0), addams_env.game(name).observation_layout.high
    noise = rng.integers(0, high + 1, step.observation.shape, dtype=np.int8)
    damaged = np.where(rng.random(noise.shape) < 0.01, noise, step.observation)
    actions = load_policy(policy, name)(damaged, step.action_mask, rng)
    assert step.action_mask[np.arange(len(actions)), actions].all()


@pytest.mark.parametrize(
    ("name", "players", "floor"),
    [
        ("card_game_hand", 2, 0.97),
        ("card_game_pickup", 2, 0.66),
        ("family_reunion", 2, 0.66),
        ("family_reunion", 4, 0.44),
    ],
)
def test_the_heuristic_beats_random_play(name, players, floor):
    result = evaluate(name, "heuristic", "random", games=20_000, players=players, adjust_luck=False)
    assert result.low > floor


@pytest.mark.parametrize(("name", "players"), TABLES)
def test_each_champion_beats_the_heuristic(name, players):
    games = 40_000 if name == "family_reunion" else 400
    result = evaluate(
        name, "champion-v1", "heuristic", games=games, players=players, adjust_luck=False
    )
    assert result.low > 1 / players


@pytest.mark.parametrize("name", ["card_game_hand", "card_game_pickup"])
def test_even_a_small_search_beats_the_heuristic_at_cards(name):
    assert evaluate(name, "search-v1@32", "heuristic", games=60).low > 0.5


def test_the_heuristic_follows_morticias_memos():
    game = addams_env.game("family_reunion")
    read, names = game.observation_layout.read, game.action_names
    _, step = positions(game, 4096, steps=15)
    actions = load_policy("heuristic", game)(*step[:2], None)
    choices = game.observation_layout.fields["choice"].labels
    asked = np.array(choices)[read(step.observation, "choice")]

    racing = asked == "rival"
    guests = read(step.observation[racing], "guests").sum(axis=2)[:, 1:]
    rivals = actions[racing] - names.index("race_left_1")
    assert racing.sum() > 100
    assert (guests[np.arange(len(rivals)), rivals] == guests.min(axis=1)).all()

    searching, first = asked == "search", names.index("guest_donald_and_dexter")
    is_option = step.action_mask[searching, first : first + 6] == 1
    copies = np.where(is_option, read(step.observation[searching], "guest_pile"), 99)
    taken = actions[searching] - first
    assert searching.sum() > 100
    assert (copies[np.arange(len(taken)), taken] == copies.min(axis=1)).all()


@pytest.mark.parametrize("policy", VERSIONS)
def test_a_versioned_policy_plays_as_it_always_has(policy):
    """A change that fails this needs a new version. PIN_POLICIES=1 stores one that is new."""
    lines = []
    for name, players in TABLES:
        table, rng = (
            addams_env.Table(addams_env.game(name, players=players)),
            np.random.default_rng(0),
        )
        choose = load_policy(policy, table.game)
        table.reset(2027)
        while table.is_playing and len(table.actions) < (120 if "v2" in policy else 40):
            observation, mask = table.observe(table.player)
            table.step(choose(observation[None], mask[None], rng)[0])
        played = " ".join(table.game.action_names[action] for action in table.actions)
        lines.append(f"{name}, {players} players: {played}\n")
    stored = PINNED / f"{policy}.txt"
    if os.environ.get("PIN_POLICIES") and not stored.exists():
        stored.write_text("".join(lines))
    assert lines == stored.read_text().splitlines(keepends=True)


def test_champions_are_small_and_run_without_torch():
    assert sum(file.stat().st_size for file in CHAMPIONS.iterdir()) < 8 * 2**20
    program = (
        "import sys, addams_agents;"
        "addams_agents.evaluate('card_game_hand', 'champion', 'search@2', games=4);"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_champion_samples_unless_told_otherwise():
    _, step = positions("card_game_hand", 500)
    sampling, greedy = (
        load_policy("champion-v1", "card_game_hand", deterministic=d) for d in (0, 1)
    )
    chances = sampling.probabilities(*step[:2])
    draws = np.array([sampling(*step[:2], np.random.default_rng(seed)) for seed in range(400)])
    shares = (draws[..., None] == np.arange(chances.shape[1])).mean(axis=0)
    assert np.abs(shares - chances).max() < 0.11
    assert (chances.max(axis=1) < 0.9).mean() > 0.2
    assert (greedy(*step[:2], None) == chances.argmax(axis=1)).all()


def test_a_policy_can_be_any_importable_callable():
    assert load_policy("addams_env:random_policy", "card_game") is addams_env.random_policy


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("heuristc", "Did you mean 'heuristic'"),
        ("heuristic-v9", "unknown policy"),
        ("search-v1@0", "simulations must be a whole number"),
        ("no_such_module:policy", "No module named 'no_such_module'"),
        ("math:nothing", "has no attribute 'nothing'"),
        ("math:pi", "must be a callable"),
        ("", "unknown policy"),
        (3, "must be text or a path"),
    ],
)
def test_a_bad_name_is_explained(name, cause):
    with pytest.raises(AddamsError, match=cause):
        load_policy(name, "family_reunion")
