"""The AEC and Parallel environments."""

import collections
import copy
import pickle

import numpy as np
import pettingzoo
import pytest
from gymnasium.utils.env_checker import data_equivalence
from pettingzoo import test as checks
from play import each_game, each_size, pickled, pickled_read_only, short

import addams_env

# PettingZoo gives these for any masked environment that isn't on a list of its own.
pytestmark = pytest.mark.filterwarnings(
    "error",
    "ignore:Observation is not a NumPy array",
    "ignore:Observation space for each agent probably should be",
)
OVER_AT_THE_DEAL = {"name": "card_game_pickup", "players": 4, "max_cycles": 1}, 14206972823573959447


@each_size
def test_pettingzoos_own_checks(game):
    def lenient(make):
        return make(game, on_illegal="random")  # two of the checks ignore masks

    checks.api_test(addams_env.env(game), num_cycles=50)
    checks.seed_test(lambda: addams_env.env(game), num_cycles=20)
    checks.parallel_api_test(addams_env.parallel_env(game), num_cycles=50)
    checks.parallel_seed_test(lambda: lenient(addams_env.parallel_env), num_cycles=20)
    checks.state_test(lenient(addams_env.env), addams_env.parallel_env(game))


@each_game
def test_pettingzoos_api_test_through_the_end_of_a_game(game):
    checks.api_test(addams_env.env(short(game, 3)))


@pytest.mark.parametrize("kind", ["aec", "parallel"])
@pytest.mark.parametrize("name", addams_env.GAMES)
def test_every_game_is_registered(kind, name):
    env = pettingzoo.make(kind, f"addams/{name}-v0", players=3)
    assert isinstance(env, pettingzoo.AECEnv if kind == "aec" else pettingzoo.ParallelEnv)
    assert (env.game.name, env.possible_agents) == (name, ["player_0", "player_1", "player_2"])


def play_on(env, steps=10**6):
    """All that an environment reports while everyone takes their first legal action."""
    reports = []
    while env.agents and len(reports) < steps:
        if isinstance(env, pettingzoo.AECEnv):
            seen, _, terminated, truncated, _ = last = env.last()
            reports.append((env.agent_selection, *last))
            env.step(None if terminated or truncated else seen["action_mask"].argmax())
        else:
            masks = env.table.observe_all()[1]
            reports.append(env.step(dict(zip(env.agents, masks.argmax(axis=1), strict=True))))
    return tuple(reports)


both_kinds = pytest.mark.parametrize("make", [addams_env.env, addams_env.parallel_env])


@each_size
def test_each_agent_is_handed_its_own_result_once_and_all_end_together(game):
    env, returns = addams_env.env(game), collections.Counter()
    env.reset(seed=0)
    for agent in env.agent_iter():
        _, reward, terminated, truncated, _ = env.last(observe=False)
        returns[agent] += reward
        assert set(env.terminations.values()) == {terminated} and not truncated
        env.step(None if terminated else env.table.random_action())
    loss = -1 / (game.players - 1)
    results = [1 if seat == env.table.winner else loss for seat in range(game.players)]
    assert [returns[agent] for agent in env.possible_agents] == results


@both_kinds
@each_game
def test_options_survive_a_reset_and_a_reused_env_agrees_with_a_fresh_one(game, make):
    reused, fresh = (make(game, players=3, max_cycles=9) for _ in range(2))
    reused.reset(seed=1)
    play_on(reused, 4)
    reused.reset(seed=2, options={"unknown": 1}), fresh.reset(seed=2)
    for _ in range(2):
        assert data_equivalence(play_on(reused), play_on(fresh), exact=True)
        assert reused.table.truncated and len(reused.possible_agents) == 3
        reused.reset(), fresh.reset()


@both_kinds
@each_game
@pytest.mark.parametrize("copier", [lambda e: e.clone(), copy.deepcopy, pickled, pickled_read_only])
def test_a_mid_game_copy_goes_on_identically_and_independently(game, make, copier):
    env = make(short(game, 20), events=True)
    env.reset(seed=0)
    play_on(env, 5)
    twin = copier(env)
    assert twin.text_view("player_0") == env.text_view("player_0")
    assert data_equivalence(play_on(env), play_on(twin), exact=True)


def test_an_env_unpickled_from_shared_memory_never_writes_to_it():
    env, buffers = addams_env.env("card_game"), []
    env.reset(seed=0)
    data = pickle.dumps(env, protocol=5, buffer_callback=buffers.append)
    shared = [bytes(buffer.raw()) for buffer in buffers]
    play_on(pickle.loads(data, buffers=shared), 5)
    assert shared == [bytes(buffer.raw()) for buffer in buffers]


@both_kinds
@each_game
def test_a_snapshot_can_be_restored_even_after_the_end(game, make):
    env = make(short(game, 20))
    env.reset(seed=0)
    play_on(env, 5)
    snapshot, reseeded = env.clone(), env.clone(seed=1)
    assert (reseeded.state() == env.state()).all()
    future = play_on(env)
    for _ in range(2):
        env.restore(snapshot)
        assert data_equivalence(play_on(env), future, exact=True)
    if game.name != "card_game_pickup":  # which leaves nothing to luck after the deal
        assert not data_equivalence(play_on(reseeded), future)


@each_game
def test_observing_any_seat_at_any_time_has_no_side_effects(game):
    env, twin = (addams_env.env(short(game, 8), events=True) for _ in range(2))
    env.reset(seed=0), twin.reset(seed=0)
    while env.agents:
        for agent in env.possible_agents:
            seen = env.observe(agent)
            assert seen in env.observation_space(agent)
            seen["observation"][:] = seen["action_mask"][:] = 1
            env.text_view(agent), env.playouts()
        assert data_equivalence(play_on(env, 1), play_on(twin, 1), exact=True)


@pytest.mark.parametrize("on_illegal", ["raise", "random"])
def test_a_committed_choice_shows_in_nothing_that_the_opponent_gets(on_illegal):
    env = addams_env.env("card_game_hand", hand_size=6, render_mode="ansi", on_illegal=on_illegal)
    env.reset(seed=0)
    shown = []
    for choice in env.last()[0]["action_mask"].nonzero()[0]:
        twin = env.clone()
        twin.step(choice)
        shown.append((twin.last(), twin.infos, twin.render(), twin.text_view("player_1")))
    assert len(shown) > 1 and all(data_equivalence(view, shown[0], exact=True) for view in shown)


@pytest.mark.parametrize(
    "idle", [{}, {"player_2": 0}, {"player_2": np.int8(0)}, {"player_2": None}]
)
def test_in_parallel_both_duellists_act_at_once_and_an_idle_seat_waits_or_sends_nothing(idle):
    env = addams_env.parallel_env("card_game", players=3, events=True)
    env.reset(seed=0)
    env.step({"player_0": 1, "player_1": 1, **idle})
    assert np.count_nonzero(env.table.events["kind"] == env.game.event_names.index("flip")) == 2


def test_on_illegal_random_flags_the_agent_in_its_info():
    aec, parallel = (
        make("card_game", players=3, on_illegal="random")
        for make in (addams_env.env, addams_env.parallel_env)
    )
    aec.reset(seed=0), parallel.reset(seed=0)
    aec.step(0), aec.step(1)
    infos = parallel.step({"player_0": 0, "player_1": 1})[-1]
    for agent, flag in (("player_0", True), ("player_1", False)):
        assert aec.infos[agent] == infos[agent] == {"illegal_action": flag}
    assert (aec.state() == parallel.state()).all()


def test_a_finished_agent_may_send_none_or_the_wait_in_its_mask():
    env = addams_env.env("card_game", max_cycles=1)
    env.reset(seed=0)
    while env.table.is_playing:
        env.step(1)
    with pytest.raises(addams_env.IllegalActionError, match=r"legal actions: 0 \(wait\)"):
        env.step(1)
    env.step(0), env.step(None)
    assert not env.agents


@pytest.mark.parametrize("on_illegal", ["raise", "random"])
def test_a_game_that_the_deal_itself_truncates_ends_cleanly(on_illegal):
    options, seed = OVER_AT_THE_DEAL
    aec, parallel = (
        make(**options, on_illegal=on_illegal) for make in (addams_env.env, addams_env.parallel_env)
    )
    aec.reset(seed=seed), parallel.reset(seed=seed)
    assert [report[4] for report in play_on(aec)] == [True] * 4
    [(_, _, _, truncated, _)] = play_on(parallel)
    assert all(truncated.values())


@each_game
@pytest.mark.parametrize("dtype", [None, "int8", "float64"])
def test_observations_have_the_chosen_type_and_the_tables_values(game, dtype):
    settings = {"dtype": dtype} if dtype else {}
    aec, parallel = addams_env.env(game, **settings), addams_env.parallel_env(game, **settings)
    aec.reset(seed=0)
    twin = pickled(aec)
    for seen in aec.observe("player_1"), twin.observe("player_1"), parallel.reset(0)[0]["player_1"]:
        assert seen["observation"].dtype == (dtype or "float32")
        assert aec.observation_space("player_1").contains(seen)
        assert seen["observation"].tolist() == aec.table.observe(1)[0].tolist()
    assert [*aec.agent_iter(2)] == [aec.agent_selection] * 2
