"""Stable-Baselines3: the Gymnasium env under its wrappers, and the native VecEnv."""

import functools

import gymnasium
import numpy as np
import pytest
from play import each_game, each_size, first_legal, pickled_read_only, short
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from sb3_contrib.common.maskable.utils import get_action_masks, is_masking_supported
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecMonitor, VecNormalize

import addams_env
from addams_agents.sb3 import AddamsVecEnv

ID = "addams/family_reunion-v0"
# Forking a process that has threads is what SubprocVecEnv's users do.
pytestmark = pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")


def monitored():
    return Monitor(gymnasium.make(ID, max_cycles=20))


@each_size
@pytest.mark.filterwarnings("error")
def test_sb3s_own_check(game):
    check_env(gymnasium.make(f"addams/{game.name}-v0", **game.options, on_illegal="random"))


@pytest.mark.parametrize(
    "make",
    [
        lambda: DummyVecEnv([monitored] * 2),
        lambda: SubprocVecEnv([monitored] * 2, start_method="fork"),
        lambda: make_vec_env(ID, 2, env_kwargs={"max_cycles": 20}),
        lambda: VecMonitor(AddamsVecEnv("family_reunion", 2, max_cycles=20)),
        lambda: pickled_read_only(AddamsVecEnv("family_reunion", 2, max_cycles=20)),
    ],
    ids=["dummy", "subprocess", "make_vec_env", "native", "unpickled"],
)
def test_masks_reach_through_the_wrappers(make):
    env, episodes = make(), 0
    try:
        assert is_masking_supported(env)
        env.seed(0)
        env.reset()
        for _ in range(30):  # an action outside the true mask would raise
            infos = env.step(get_action_masks(env).argmax(axis=1))[-1]
            episodes += sum("episode" in info for info in infos)
        assert episodes
    finally:
        env.close()


def test_maskable_ppo_trains_and_is_evaluated_without_an_illegal_action():
    env = VecMonitor(AddamsVecEnv("family_reunion", 16))
    model = MaskablePPO("MlpPolicy", env, n_steps=16, batch_size=256, n_epochs=1, seed=0).learn(512)
    for judge in (env, monitored()):
        rewards, _ = evaluate_policy(model, judge, 16, return_episode_rewards=True)
        assert set(np.round(rewards, 2).astype(float).round(2)) <= {1, 0, -0.33}


@each_game
@pytest.mark.parametrize("max_cycles", [6, 2000])
def test_the_vec_env_reports_what_single_envs_under_sb3s_own_would(game, max_cycles):
    game, size = short(game, max_cycles), 3
    ours = AddamsVecEnv(game, size, seed=0, opponents=first_legal)
    deals = addams_env.batch(game, size, seed=0)
    deals.reset()
    make = functools.partial(gymnasium.make, f"addams/{game.name}-v0", **game.options)
    theirs = DummyVecEnv([lambda: Monitor(make(opponents=first_legal))] * size)
    theirs.reset()
    firsts = [env.reset(seed=int(s))[0] for env, s in zip(theirs.envs, deals.seeds(), strict=True)]
    assert (ours.reset() == firsts).all()
    endings = 0
    while endings < size:
        masks = get_action_masks(ours)
        assert (masks == get_action_masks(theirs)).all()
        *arrays, infos = ours.step(masks.argmax(axis=1))
        *expected, expected_infos = theirs.step(masks.argmax(axis=1))
        assert all(map(np.array_equal, arrays, expected))
        for done, info, other in zip(arrays[2], infos, expected_infos, strict=True):
            assert ("terminal_observation" in info) == done
            if done:
                endings += 1
                assert (info["terminal_observation"] == other["terminal_observation"]).all()
                assert info["TimeLimit.truncated"] == other["TimeLimit.truncated"]
                episode = {key: other["episode"][key] for key in "rl"}
                assert info["episode"] == pytest.approx(episode, abs=1e-5)


def test_sb3_may_keep_what_it_is_handed_and_an_illegal_action_changes_nothing():
    env, twin = (AddamsVecEnv("family_reunion", 4, seed=0) for _ in range(2))
    first, kept = env.reset(), twin.reset()
    with pytest.raises(addams_env.IllegalActionError):
        env.step(np.zeros(4, int))
    actions = env.action_masks().argmax(axis=1)
    assert (env.step(actions)[0] == twin.step(actions)[0]).all()
    env.step(env.action_masks().argmax(axis=1))
    assert (first == kept).all()


def test_new_opponents_join_only_games_yet_to_be_dealt():
    asked = []

    def newcomer(observations, masks, rng):
        asked.append(len(masks))
        return first_legal(observations, masks, rng)

    env = AddamsVecEnv("card_game_hand", 1, seed=0, seat=1, max_cycles=5)
    env.reset()
    env.learners.set_opponents(newcomer)
    while not env.step(env.action_masks().argmax(axis=1))[2][0]:
        assert not asked
    assert asked == [1]


def test_ppo_learns_from_the_normalised_values_that_it_acted_on():
    env = VecNormalize(AddamsVecEnv("card_game_hand", 4))
    model = MaskablePPO("MlpPolicy", env, n_steps=4, batch_size=16, learning_rate=0).learn(16)
    (batch,) = model.rollout_buffer.get()
    again = model.policy.evaluate_actions(batch.observations, batch.actions, batch.action_masks)[0]
    assert again.flatten().tolist() == pytest.approx(batch.old_values.tolist(), abs=1e-5)


def test_a_seed_of_none_draws_one_that_repeats_the_games():
    env, twin = (AddamsVecEnv("card_game_hand", 16, seed=0) for _ in range(2))
    unseeded = twin.reset()
    twin.seed(env.seed(None)[0])
    first = env.reset()
    assert (first == twin.reset()).all() and (first != unseeded).any()
