"""`set_opponents` changes who plays from each next deal on, in every one-learner interface."""

import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

import addams_env
from addams_agents import load_policy
from addams_agents.sb3 import AddamsVecEnv
from addams_env import AddamsError

GAME, ID = addams_env.game("card_game_hand", max_cycles=5), "addams/card_game_hand-v0"
SIZE = 3


class Counting:
    """Takes its first legal action, and counts its decisions."""

    decisions = 0

    def __call__(self, observations, masks, rng):
        self.decisions += len(masks)
        return masks.argmax(axis=1)


class Remembering(Counting):
    def __init__(self):
        self.games = 0

    def act(self, turns, rng):
        for row in np.flatnonzero(turns.is_first):
            assert GAME.event_names[turns.events(row)["kind"][0]] == "deal"
            self.games += 1
        return self(turns.observation, turns.action_mask, rng)


class Single:
    def __init__(self, **settings):
        self.env = gymnasium.make(ID, **GAME.options, **settings).unwrapped
        self.set = self.env.set_opponents

    def reset(self, seed):
        return self.env.reset(seed=seed)[0]

    def step(self):
        seen, _, *ended, _ = self.env.step(self.env.action_masks().argmax())
        return (self.reset(None) if any(ended) else seen), any(ended)


class Vector:
    mode = "vector_entry_point"

    def __init__(self, **settings):
        same_step = {"autoreset_mode": AutoresetMode.SAME_STEP}
        own = {"vector_kwargs": same_step} if self.mode == "sync" else same_step
        self.env = gymnasium.make_vec(ID, SIZE, self.mode, **own, **GAME.options, **settings)

    def set(self, opponents):
        assert self.env.unwrapped.call("set_opponents", opponents) == (None,) * SIZE

    def reset(self, seed):
        return self.env.reset(seed=seed)[0]

    def step(self):
        seen, _, *ended, _ = self.env.step(np.argmax(self.env.call("action_masks"), axis=1))
        return seen, np.any(ended)


class Sync(Vector):
    mode = "sync"


class SB3:
    def __init__(self, **settings):
        self.env = VecNormalize(self.build(**settings), norm_obs=False)

    def build(self, **settings):
        return AddamsVecEnv(GAME, SIZE, **settings)

    def set(self, opponents):
        assert self.env.env_method("set_opponents", opponents) == [None] * SIZE

    def reset(self, seed):
        self.env.seed(seed)
        return self.env.reset()

    def step(self):
        seen, _, ended, _ = self.env.step(np.argmax(self.env.env_method("action_masks"), axis=1))
        return seen, ended.any()


class Dummy(SB3):
    def build(self, **settings):
        return DummyVecEnv([lambda: gymnasium.make(ID, **GAME.options, **settings)] * SIZE)


every_interface = pytest.mark.parametrize("interface", [Single, Vector, Sync, SB3, Dummy])


@every_interface
@pytest.mark.parametrize("kind", [Counting, Remembering])
def test_games_in_progress_keep_their_opponents_and_new_ones_get_the_new(interface, kind):
    old, new = Counting(), kind()
    env = interface(opponents=old)
    env.reset(0)
    env.set(new)
    before = old.decisions
    while not env.step()[1]:
        assert not new.decisions
    assert old.decisions > before
    for _ in range(10):
        env.step()
    before = old.decisions, new.decisions
    for _ in range(10):
        env.step()
    assert old.decisions == before[0] and new.decisions > before[1]


@every_interface
@pytest.mark.parametrize("first", [None, Remembering()], ids=["random", "memory"])
@pytest.mark.parametrize("second", ["random", "heuristic", "champion-v1"])
def test_after_a_change_a_seed_plays_as_in_a_fresh_environment(interface, first, second):
    second = load_policy(second, GAME)
    changed, fresh = interface(opponents=first), interface(opponents=second)
    changed.reset(0), changed.step(), changed.set(second)
    played = [[env.reset(1), *(env.step()[0] for _ in range(12))] for env in (changed, fresh)]
    assert np.array_equal(*played)


@pytest.mark.parametrize("mode", [AutoresetMode.SAME_STEP, AutoresetMode.NEXT_STEP])
def test_a_vector_goes_on_as_one_that_always_had_the_new_opponents(mode):
    """Both opponents play alike, so only the way in which the engine runs them changes."""
    heuristic = load_policy("heuristic", GAME)
    played = []
    for first in heuristic, heuristic.__call__:
        envs = gymnasium.make_vec(ID, 8, autoreset_mode=mode, opponents=first, **GAME.options)
        envs.reset(seed=0)
        steps = []
        for number in range(60):
            if number in (3, 25, 30):
                envs.set_opponents(heuristic if number != 25 else first)
            steps.append(np.column_stack(envs.step(envs.action_masks().argmax(axis=1))[:4]))
        played.append(steps)
    assert np.array_equal(*played)


@every_interface
def test_bad_opponents_change_nothing(interface):
    env = interface(opponents=(old := Counting()))
    for bad in [], 3, load_policy("heuristic", GAME, hand_size=2):
        with pytest.raises(AddamsError, match=r"opponents must be|made for hand_size"):
            env.set(bad)
    env.reset(0), env.step()
    assert old.decisions


def test_the_sb3_environment_takes_names(tmp_path):
    load_policy("champion-v1", GAME).save(path := tmp_path / "rival.safetensors")
    loaded = [load_policy(name, GAME) for name in ("heuristic", path)]
    envs = SB3(opponents=["heuristic", path]), SB3(opponents=loaded)
    assert np.array_equal(*([env.reset(0), *(env.step()[0] for _ in range(8))] for env in envs))
    with pytest.raises(AddamsError, match="Did you mean 'heuristic'"):
        envs[0].set("heuristc")
    with pytest.raises(AddamsError, match="give no indices"):
        envs[0].env.env_method("set_opponents", "random", indices=[0])


def test_subprocess_environments_take_new_opponents_and_give_named_fields():
    settings = {"flatten": False, **GAME.options}
    forked = {"vector_kwargs": {"context": "fork"}}
    results = []
    for mode, own in ("async", forked), ("sync", {}):
        envs = gymnasium.make_vec(ID, 2, mode, **own, **settings)
        info = envs.reset(seed=[1, 2])[1]
        envs.unwrapped.call("set_opponents", load_policy("heuristic", GAME))
        for _ in range(20):
            seen, *_, info = envs.step(info["action_mask"].argmax(axis=1))
        assert envs.observation_space.contains(seen)
        results.append(seen["pile"])
        envs.close()
    assert np.array_equal(*results)
