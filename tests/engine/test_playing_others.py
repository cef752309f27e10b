"""Opponents that a batch plays itself give the same games as when they are asked from Python."""

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from play import each, each_game, first_legal, pickled, random_actions, random_steps, short

import addams_env
from addams_agents import load_policy
from addams_agents.policies.heuristic import Heuristic
from addams_env import AddamsError
from addams_env.runtime import logs

TABLES = [
    addams_env.game("card_game_hand", players=4, max_cycles=60),
    addams_env.game("card_game_pickup", players=4, max_cycles=60),
    addams_env.game("card_game_pickup", players=4, max_cycles=1),  # often never asked
    addams_env.game("family_reunion", players=3),
]


@each_game
def test_step_until_is_a_step_and_then_random_play(game):
    at_once = addams_env.batch(short(game), 50, seed=0, autoreset=False, events=True)
    step, rng, seats = at_once.reset(), np.random.default_rng(0), np.arange(50) % game.players
    in_two = at_once.clone()
    for _ in range(60):
        actions = random_actions(step.action_mask, rng)
        step = at_once.step(actions, until=seats)
        first, second = in_two.step(actions), in_two.play_randomly(seats)
        assert np.array_equal(at_once.state(), in_two.state())
        assert np.array_equal(step.observation, in_two.current().observation)
        assert np.array_equal(step.rewards, first.rewards + second.rewards)
        events = np.concatenate([first.events, second.events])
        assert step.events.tolist() == events[np.argsort(events["game"], kind="stable")].tolist()
    assert (step.terminated | step.truncated).any()


@pytest.mark.parametrize("until", [lambda step: 0, lambda step: step.player], ids=["0", "player"])
def test_a_step_that_outgrows_its_event_log_is_the_same_step(until, monkeypatch):
    monkeypatch.setattr(logs, "_EVENTS_PER_GAME", 1)
    game = addams_env.game("card_game_hand", players=3, max_cycles=10)
    plain, logged = (addams_env.batch(game, 3, seed=0, events=on) for on in (False, True))
    expected, step, rng = plain.reset(), logged.reset(), np.random.default_rng(0)
    for _ in range(100):
        actions = random_actions(step.action_mask, rng)
        expected = plain.step(actions, until=until(expected))
        step = logged.step(actions, until=until(step), out=step)
        assert data_equivalence(step[:6], expected[:6], exact=True)


@each(TABLES)
def test_the_heuristic_plays_the_same_inside_the_batch_as_outside(game):
    heuristic, rng = load_policy("heuristic", game), np.random.default_rng(0)
    inside, outside = (
        gymnasium.make_vec(f"addams/{game.name}-v0", 64, opponents=policy, **game.options)
        for policy in (heuristic, lambda *args: heuristic(*args))
    )
    results, endings = [env.reset(seed=0) for env in (inside, outside)], 0
    for number in range(60):
        assert data_equivalence(*results, exact=True)
        endings += number and (results[0][2] | results[0][3]).any()
        actions = random_actions(inside.action_masks(), rng)
        results = [env.step(actions) for env in (inside, outside)]
        inside = pickled(inside) if number == 30 else inside
    assert endings


def test_a_subclass_of_the_heuristic_is_asked_for_its_own_choices():
    class Counting(Heuristic):
        decisions = 0

        def __call__(self, observations, action_masks, rng):
            self.decisions += len(observations)
            return super().__call__(observations, action_masks, rng)

    policy = Counting(addams_env.game("card_game_hand"))
    gymnasium.make_vec("addams/card_game_hand-v0", 8, opponents=policy, seat=1).reset(seed=0)
    assert policy.decisions == 8


def test_a_users_policy_may_have_a_method_called_workspace():
    class Own:
        def workspace(self, masks):
            return masks.argmax(axis=1)

        def __call__(self, observations, action_masks, rng):
            return self.workspace(action_masks)

    envs = (
        gymnasium.make_vec("addams/card_game_hand-v0", 8, opponents=policy, seat=1)
        for policy in (Own(), first_legal)
    )
    results = (env.step(env.reset(seed=0)[1]["action_mask"].argmax(axis=1)) for env in envs)
    assert data_equivalence(*results, exact=True)


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        ({"until": 4}, "seats"),
        ({"until": [0]}, "seats"),
        ({"others": load_policy("heuristic", "family_reunion")}, "pass until"),
        ({"until": 0, "others": addams_env.random_policy}, "None or the heuristic"),
        ({"until": 0, "others": load_policy("heuristic", "family_reunion", players=2)}, "for fam"),
    ],
)
def test_bad_others_are_refused_and_change_nothing(mistake, cause):
    games = addams_env.batch("family_reunion", 3, seed=0, on_illegal="random")
    list(random_steps(games, 5))
    twin = games.clone()
    with pytest.raises(AddamsError, match=cause):
        games.step([0, 0, 0], **mistake)
    assert np.array_equal(*(b.step([0, 0, 0]).observation for b in (games, twin)))
