"""`flatten=False` gives the flat observation's own values, field by field, in every interface."""

import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode
from pettingzoo.test import api_test, parallel_api_test
from play import each, pickled_read_only
from sb3_contrib import MaskablePPO, RecurrentPPO
from stable_baselines3 import DQN
from stable_baselines3.common import env_checker
from stable_baselines3.common.vec_env import VecNormalize

import addams_env
from addams_agents import load_policy, sb3_policy
from addams_agents.sb3 import AddamsVecEnv
from addams_env import AddamsError

FORMS = {
    "card_game": ("standard", "compact"),
    "card_game_hand": ("standard", "compact"),
    "card_game_pickup": ("standard", "compact"),
    "family_reunion": ("standard", "general"),
}
EVERY_GAME = [
    addams_env.game(name, players=players, observation=form, max_cycles=6)
    for name in addams_env.GAMES
    for players in range(2, 7 if name == "family_reunion" else 5)
    for form in FORMS[name]
]
ONE_OF_EACH = [game for game in EVERY_GAME if game.players == 3]


def make(game, size=None, **settings):
    name, options = f"addams/{game.name}-v0", game.options | settings
    return gymnasium.make_vec(name, size, **options) if size else gymnasium.make(name, **options)


def require_same(space, named, flat):
    assert isinstance(space, spaces.Dict) and space.contains(named)
    joined = spaces.flatten(space, named)
    assert joined.dtype == flat.dtype and np.array_equal(joined, flat)


def row(named, index):
    return {name: values[index] for name, values in named.items()}


@each(EVERY_GAME)
def test_pettingzoo_and_gymnasium_give_the_flat_values_by_name(game):
    flat, named = (addams_env.env(game, flatten=flatten) for flatten in (True, False))
    space = named.observation_space("player_0")["observation"]
    assert spaces.flatten_space(space) == flat.observation_space("player_0")["observation"]
    shapes = {name: field.shape for name, field in game.observation_layout.fields.items()}
    assert {name: box.shape for name, box in space.items()} == shapes
    flat.reset(seed=0), named.reset(seed=0)
    for _ in range(4):
        for agent in flat.agents:
            require_same(space, *(env.observe(agent)["observation"] for env in (named, flat)))
        action = flat.last()[0]["action_mask"].argmax()
        flat.step(action), named.step(action)

    envs = [addams_env.parallel_env(game, flatten=flatten) for flatten in (False, True)]
    seen = [env.reset(seed=1)[0] for env in envs]
    for agent in seen[0]:
        require_same(space, *(each[agent]["observation"] for each in seen))

    envs = [make(game, flatten=flatten) for flatten in (False, True)]
    require_same(envs[0].observation_space, *(env.reset(seed=2)[0] for env in envs))
    require_same(space, *(env.step(env.action_masks().argmax())[0] for env in envs))


@each(EVERY_GAME)
def test_vector_environments_give_the_flat_values_by_name(game):
    mode, endings = {"autoreset_mode": AutoresetMode.SAME_STEP, "dtype": "int8"}, 0
    vectors = [make(game, 3, flatten=flatten, **mode) for flatten in (False, True)]
    sb3 = [AddamsVecEnv(game, 3, seed=0, flatten=flatten) for flatten in (False, True)]
    space, sb3_space = vectors[0].single_observation_space, sb3[0].observation_space
    named, flat = (env.reset(seed=0)[0] for env in vectors)
    assert vectors[0].observation_space.contains(named)
    require_same(space, row(named, 1), flat[1])
    named, flat = (env.reset() for env in sb3)
    require_same(sb3_space, row(named, 1), flat[1])
    for _ in range(12):
        named, flat = (env.step(env.action_masks().argmax(axis=1)) for env in vectors)
        require_same(space, row(named[0], 2), flat[0][2])
        for index in np.flatnonzero(flat[2] | flat[3]):
            require_same(space, named[4]["final_obs"][index], flat[4]["final_obs"][index])
            endings += 1
        named, flat = (env.step(env.action_masks().argmax(axis=1)) for env in sb3)
        require_same(sb3_space, row(named[0], 2), flat[0][2])
        for index in np.flatnonzero(flat[2]):
            require_same(sb3_space, *(s[3][index]["terminal_observation"] for s in (named, flat)))
    assert endings


@each(ONE_OF_EACH)
def test_the_libraries_checkers_pass(game):
    with warnings.catch_warnings(action="ignore"):  # they would like 1-D boxes or pictures
        api_test(addams_env.env(game, flatten=False), num_cycles=20)
        parallel_api_test(addams_env.parallel_env(game, flatten=False), num_cycles=20)
        env = make(game, flatten=False, on_illegal="random")
        check_env(env.unwrapped, skip_render_check=True)
        env_checker.check_env(env)
    MaskablePPO("MultiInputPolicy", AddamsVecEnv(game, 1, flatten=False), n_steps=2, batch_size=2)


def test_the_fields_are_views_of_one_array_that_is_the_callers():
    env = pickled_read_only(addams_env.env("family_reunion", flatten=False))
    env.reset(seed=0)
    first, second = (env.observe("player_0")["observation"] for _ in range(2))
    assert len({id(values.base) for values in first.values()}) == 1
    first["position"][:] = 7
    assert second["position"].max() == 1


def test_worlds_are_sampled_from_a_named_observation():
    envs = [addams_env.env("card_game_hand", flatten=flatten) for flatten in (False, True)]
    for env in envs:
        env.reset(seed=0)
    named, flat = (env.observe("player_0") for env in envs)
    given = named, named["observation"], flat
    worlds = [envs[0].sample_state(seen, np.random.default_rng(0)).state() for seen in given]
    assert np.array_equal(worlds[0], worlds[2]) and np.array_equal(worlds[1], worlds[2])


def test_a_bad_flatten_is_named():
    for build in (addams_env.env, lambda game, **settings: AddamsVecEnv(game, 1, **settings)):
        with pytest.raises(AddamsError, match="flatten must be True or False, not 'no'"):
            build("card_game_hand", flatten="no")


@pytest.mark.parametrize(
    ("algorithm", "network", "settings"),
    [
        (MaskablePPO, "MultiInputPolicy", {"n_steps": 2, "batch_size": 4}),
        (DQN, "MultiInputPolicy", {"buffer_size": 8}),
        (RecurrentPPO, "MultiInputLstmPolicy", {"n_steps": 2, "batch_size": 4}),
    ],
)
def test_a_model_on_named_inputs_is_a_policy_and_can_be_shared(
    algorithm, network, settings, tmp_path
):
    game = addams_env.game("family_reunion", players=2)
    envs = AddamsVecEnv(game, 2, seed=0, flatten=False, on_illegal="random")
    envs = VecNormalize(envs, norm_obs_keys=["position", "guests"])
    model = algorithm(network, envs, seed=0, **settings).learn(4)
    policy = sb3_policy(model, game, deterministic=True)
    policy.save(tmp_path / "agent.onnx")
    for candidate in policy, load_policy(tmp_path / "agent.onnx", game):
        theirs = make(game, opponents=candidate, seat=1).unwrapped
        theirs.reset(seed=0)
        opening = addams_env.env(game, flatten=False)
        opening.reset(seed=0)
        assert opening.agent_selection == "player_0"
        seen = opening.observe("player_0")
        inputs = model.policy.obs_to_tensor(envs.normalize_obs(seen["observation"]))[0]
        if algorithm is DQN:
            scores = model.q_net(inputs)
        else:
            zeros = inputs["food"].new_zeros
            state = ((zeros(1, 1, 256),) * 2, zeros(1)) if algorithm is RecurrentPPO else ()
            found = model.policy.get_distribution(inputs, *state)
            scores = (found[0] if state else found).distribution.logits
        legal = np.where(seen["action_mask"], scores.detach().numpy()[0], -np.inf)
        assert theirs.table.actions[0] == legal.argmax()
    with pytest.raises(AddamsError, match="made for players 2"):
        sb3_policy(model, game, players=3)
