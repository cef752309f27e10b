"""`sample_state` builds whole games that fit an observation."""

import contextlib

import numpy as np
import pytest
from play import each, each_game, each_option, random_actions, random_steps, short

import addams_env
from addams_env import AddamsError


@each_option
def test_a_sampled_game_gives_the_same_observation_again_and_can_be_played(game):
    games, rng = addams_env.batch(short(game, 100), 4, seed=0), np.random.default_rng(0)
    asked, onlooking = [], []
    for number, step in enumerate(random_steps(games, 120)):
        asked.append((step.observation, step.action_mask))
        onlooking.append(games.observe(number % game.players).observation)
    observations, masks = map(np.concatenate, zip(*asked, strict=True))
    worlds = games.sample_state(observations, rng)
    now = worlds.current()
    assert (now.observation == observations).all() and (now.action_mask == masks).all()
    assert not now.player.any()
    worlds.step(random_actions(masks, rng))
    assert worlds.is_sound().all()
    observations = np.concatenate(onlooking)
    assert (games.sample_state(observations, rng).observe(0).observation == observations).all()


def largest_error(games, field, rng, width=None):
    """Compare true and sampled hidden cards, in standard errors.

    The means of each card's place must agree, and so must their products with what is observed:
    a sampler that ignored the observation would pass on the means alone.
    """
    layout, seen = games.game.state_layout, games.observe(0).observation
    worlds = games.sample_state(seen, rng)
    gaps = (games.state() - worlds.state())[:, layout.slices[field]][:, :width].astype(np.float32)
    assert gaps.any()
    clues = np.hstack([np.ones((len(seen), 1)), seen - seen.mean(axis=0)]).astype(np.float32)
    is_common = (gaps != 0).T.astype(np.float32) @ (np.abs(clues) > 0.3) > 100
    errors = np.abs(gaps.T @ clues) / np.sqrt(np.square(gaps).T @ np.square(clues) + 1e-9)
    return errors[is_common].max()


MOST_BY_CHANCE = 5.5  # standard errors, for the largest of some 100,000 comparisons


@pytest.mark.parametrize(
    ("name", "options", "steps", "fields"),
    [
        ("card_game", {}, 20, ["all_piles"]),
        ("card_game_pickup", {"players": 4}, 4, ["all_piles"]),
        ("card_game_hand", {"players": 3}, 0, ["all_piles", "all_hands"]),
        ("card_game_hand", {"hand_size": 1}, 20, ["all_piles", "all_hands"]),
        ("family_reunion", {}, 3, ["guest_order", "thing_order"]),
    ],
)
def test_hidden_cards_are_distributed_as_the_true_ones(name, options, steps, fields):
    """In these positions, nobody's past choices have said anything about the hidden cards."""
    games, rng = addams_env.batch(name, 4000, seed=0, **options), np.random.default_rng(0)
    list(random_steps(games, steps))
    for field in fields:
        assert largest_error(games, field, rng) < MOST_BY_CHANCE


def test_the_next_thing_cards_are_distributed_as_the_true_ones_in_mid_game():
    games, rng = addams_env.batch("family_reunion", 4000, seed=0), np.random.default_rng(0)
    list(random_steps(games, 12))
    top_three = 3 * len(games.game.edition.thing_kinds)
    assert largest_error(games, "thing_order", rng, top_three) < MOST_BY_CHANCE


@pytest.mark.parametrize(
    ("name", "field", "width"),
    [("card_game_hand", "all_hands", 8), ("family_reunion", "guest_order", 18)],
)
def test_in_mid_game_the_cards_that_matter_next_are_nearly_calibrated(name, field, width):
    """Where samples give a card some chance, it truly is there about that often.

    Not exactly: a sample infers nothing from which cards were played or put back.
    """
    size, samples, rng = 2000, 20, np.random.default_rng(0)
    games = addams_env.batch(name, size, seed=0)
    list(random_steps(games, 16))
    worlds = games.sample_state(games.observe(0).observation.repeat(samples, axis=0), rng)
    cards = games.game.state_layout.slices[field]
    truth = games.state()[:, cards][:, :width] > 0
    guesses = (worlds.state()[:, cards][:, :width] > 0).reshape(size, samples, width)
    # Half of the samples sort the cases into groups, and the other half are judged.
    groups = np.digitize(guesses[:, ::2].mean(axis=1), [0.05, 0.25, 0.5, 0.75, 0.95])
    gaps = guesses[:, 1::2].mean(axis=1) - truth
    errors = [abs(gaps[groups == n].mean()) for n in range(6) if (groups == n).sum() > 500]
    assert len(errors) >= 4 and max(errors) < 0.05, errors


def test_every_unseen_place_in_a_pile_gets_each_kind_with_its_exact_chance():
    games, rng = addams_env.batch("card_game", 1, seed=0), np.random.default_rng(0)
    list(random_steps(games, 10))
    read = games.game.state_layout.read
    worlds = games.sample_state(np.tile(games.observe(0).observation, (20_000, 1)), rng)
    truth = read(games.state()[0], "all_piles")
    is_unseen = (truth >= 0) & (read(games.state()[0], "pile") < 0)
    sampled = read(worlds.state(), "all_piles")[:, is_unseen]
    for kind in range(4):
        chance = (truth[is_unseen] == kind).mean()
        assert np.abs((sampled == kind).mean(axis=0) - chance).max() < 0.014


def test_the_guest_pile_is_shuffled_evenly_around_the_cards_that_are_known():
    games, rng = addams_env.batch("family_reunion", 500, seed=0), np.random.default_rng(0)
    layout = games.game.state_layout
    *_, step = random_steps(games, 15)
    known = games.game.observation_layout.read(step.observation, "next_guests") >= 0
    seen = step.observation[(known == [False, True, False]).all(axis=1)][0]
    piles = layout.read(games.sample_state(np.tile(seen, (4000, 1)), rng).state(), "guest_order")
    hidden = games.game.observation_layout.read(seen, "guest_pile")
    hidden[piles[0, 1]] -= 1
    assert len(set(piles[:, 1])) == 1
    for guest, copies in enumerate(hidden):
        chances = (np.delete(piles, 1, axis=1)[:, : hidden.sum()] == guest).mean(axis=0)
        assert np.abs(chances - copies / hidden.sum()).max() < 0.03


@each(
    [
        addams_env.game("card_game", players=4, pickup="winner_first", max_cycles=50),
        addams_env.game("card_game_pickup", players=4, max_cycles=50),
        addams_env.game("card_game_hand", players=3, max_cycles=50),
        addams_env.game("family_reunion", players=3, max_cycles=50),
    ]
)
def test_nonsense_is_refused_unless_it_is_a_playable_position(game):
    games, rng = addams_env.batch(game, 4, seed=0), np.random.default_rng(0)
    real = np.concatenate([step.observation for step in random_steps(games, 60)])
    layout, tries, accepted = game.observation_layout, 1500, 0
    fields = list(layout.slices.values())
    for _ in range(tries):
        seen, other = real[rng.integers(len(real), size=2)]
        noise = rng.integers(layout.high + 1, dtype=np.int8)
        for field in rng.choice(len(fields), rng.integers(1, 4)):
            source = (other, other, other, noise, layout.high, 0 * noise)[rng.integers(6)]
            seen[fields[field]] = source[fields[field]]
        with contextlib.suppress(AddamsError):
            worlds = games.sample_state(seen, rng)
            accepted += 1
            assert (worlds.observe(0).observation == seen).all()
            assert abs(worlds.playouts(2, seed=0).sum()) < 1e-9
    assert 0 < accepted < tries


@each_game
def test_what_is_no_observation_of_a_game_in_progress_is_refused(game):
    games, rng = addams_env.batch(short(game, 3), 1, seed=0), np.random.default_rng(0)
    seen = games.reset().observation[0]
    for nonsense in (0 * seen, seen + 100, -seen, seen[1:], seen / 3, seen.astype(str), seen[:0]):
        with pytest.raises(AddamsError, match="observation"):
            games.sample_state(nonsense, rng)


@each_game
def test_the_same_generator_gives_the_same_worlds_and_an_env_takes_its_own_dict(game):
    env = addams_env.env(game)
    env.reset(seed=0)
    first, second, third = (
        env.sample_state(env.last()[0], np.random.default_rng(seed)).state() for seed in (1, 1, 2)
    )
    assert (first == second).all() and (first != third).any()
