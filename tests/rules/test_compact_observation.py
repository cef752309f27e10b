"""The compact observation says all that the standard one does, and no more."""

import numpy as np
import pytest
from play import each, random_steps

import addams_env
from addams_agents import load_policy
from addams_env import AddamsError

GAMES = [
    addams_env.game("card_game_hand"),
    addams_env.game("card_game_pickup", players=3),
    addams_env.game("card_game", players=4, pickup="loser_first"),
]


def both_forms(game, games, steps):
    compact = addams_env.game(game, observation="compact")
    batches = (addams_env.batch(form, games, seed=0) for form in (game, compact))
    return compact, zip(*(random_steps(batch, steps) for batch in batches), strict=True)


@each(GAMES)
def test_every_field_reads_the_same(game):
    compact, steps = both_forms(game, 64, 300)
    wide, narrow = game.observation_layout, compact.observation_layout
    assert list(wide.fields) == list(narrow.fields) and narrow.size < wide.size / 3
    for standard, step in steps:
        assert ((step.observation >= 0) & (step.observation <= narrow.high)).all()
        for name in wide.fields:
            expected = wide.read(standard.observation, name)
            assert np.array_equal(narrow.read(step.observation, name), expected), name
    assert narrow.decode(step.observation[0]) == wide.decode(standard.observation[0])


@pytest.mark.parametrize("name", ["champion-v1", "search-v1@8"])
@each(GAMES[:2])
def test_a_shipped_policy_plays_the_same(game, name):
    compact, steps = both_forms(game, 8, 40)
    policies = [load_policy(name, form) for form in (game, compact)]
    for pair in steps:
        choices = [
            policy(step.observation, step.action_mask, np.random.default_rng(0))
            for policy, step in zip(policies, pair, strict=True)
        ]
        assert np.array_equal(*choices)


def test_a_pile_that_the_deck_cannot_hold_is_refused():
    games = addams_env.batch("card_game_hand", 1, seed=0, observation="compact")
    seen = games.reset().observation
    games.sample_state(seen, np.random.default_rng(0))
    seen[:, games.game.observation_layout.slices["pile_size"]] = 39
    with pytest.raises(AddamsError, match="not a position"):
        games.sample_state(seen, np.random.default_rng(0))
