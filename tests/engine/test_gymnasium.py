"""One learner among opponents: `gymnasium.make` and `gymnasium.make_vec`."""

import copy

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode
from play import each, each_game, each_size, first_legal, pickled, pickled_read_only, short

import addams_env


def make(game, **settings):
    return gymnasium.make(f"addams/{game.name}-v0", **game.options, **settings)


def make_vec(game, size, **settings):
    return gymnasium.make_vec(f"addams/{game.name}-v0", size, **game.options, **settings)


def last_legal(observations, masks, rng):
    return masks.shape[1] - 1 - masks[:, ::-1].argmax(axis=1)


def play_episode(env):
    """Every result of `step` until the game ends, for a learner that takes its first action."""
    results = [env.step(env.action_masks().argmax())]
    while not any(results[-1][2:4]):
        results.append(env.step(results[-1][4]["action_mask"].argmax()))
    return tuple(results)


@each_size
@pytest.mark.filterwarnings("error")
def test_gymnasiums_own_check(game):
    check_env(make(game, on_illegal="random").unwrapped, skip_render_check=True)


@each_size
def test_the_learner_gets_its_own_result_and_last_view_in_every_seat(game):
    for seat in range(game.players):
        env = make(game, seat=seat)
        for seed in range(2):
            assert env.reset(seed=seed)[1]["seat"] == seat
            results = play_episode(env)
            is_winner = env.table.winner == seat
            assert sum(result[1] for result in results) == (
                1 if is_winner else -1 / (game.players - 1)
            )
            assert results[-1][2:4] == (True, False)
            assert (results[-1][0] == env.table.observe(seat)[0]).all()


@each_game
def test_truncation_is_not_termination(game):
    env = make(short(game, 3))
    env.reset(seed=0)
    assert play_episode(env)[-1][1:4] == (0, False, True)


def test_the_seat_is_drawn_afresh_and_evenly_for_each_game():
    env = make_vec(addams_env.game("family_reunion"), 2000)
    first, second = env.reset(seed=0)[1]["seat"], env.reset()[1]["seat"]
    assert np.bincount(4 * first + second, minlength=16).min() > 90


def test_each_opposing_seat_draws_its_policy_from_a_list_and_sees_only_its_own_view():
    game, asked = addams_env.game("family_reunion", players=3), []

    def watcher(observations, masks, rng):
        asked.extend(game.observation_layout.read(observations, "asked"))
        return last_legal(observations, masks, rng)

    seen, _ = make_vec(game, 400, seat=2, opponents=[first_legal, watcher]).reset(seed=0)
    movers = game.observation_layout.read(seen, "mover")[:, 1:]
    assert set(map(tuple, movers.tolist())) == {(0, 1), (0, 5), (5, 0), (5, 4)}
    assert set(asked) == {0} and 340 < len(asked) < 460


@each_game
def test_a_reused_env_agrees_with_a_fresh_one(game):
    reused, fresh = make(short(game)), make(short(game))
    reused.reset(seed=1), play_episode(reused)
    assert data_equivalence(reused.reset(seed=2), fresh.reset(seed=2), exact=True)
    assert data_equivalence(play_episode(reused), play_episode(fresh), exact=True)


@each_game
@pytest.mark.parametrize("copier", [lambda e: e.clone(), copy.deepcopy, pickled, pickled_read_only])
def test_a_copy_goes_on_identically_with_its_opponents_luck(game, copier):
    env = make(short(game, 20))
    env.reset(seed=0)
    twin, snapshot = copier(env), env.clone()
    future = play_episode(env)
    env.restore(snapshot)
    for other in (twin, env):
        assert data_equivalence(play_episode(other), future, exact=True)


@pytest.mark.parametrize("copier", [copy.deepcopy, pickled, pickled_read_only])
def test_a_copy_of_a_vector_env_goes_on_identically(copier):
    env = make_vec(addams_env.game("family_reunion", max_cycles=10), 5)
    env.reset(seed=0)
    twin = copier(env)
    for _ in range(20):
        actions = env.action_masks().argmax(axis=1)
        assert data_equivalence(env.step(actions)[:4], twin.step(actions)[:4], exact=True)


def plain(info):
    """A vector info with only the entries that hold, in lists."""
    if not isinstance(info, dict):
        return [np.asarray(row).tolist() for row in info]
    return {
        key: plain(value if isinstance(value, dict) else value[info[f"_{key}"]])
        for key, value in info.items()
        if not key.startswith("_") and info[f"_{key}"].any()
    }


@each(
    [
        *(addams_env.game(name, players=3, max_cycles=12) for name in addams_env.GAMES),
        addams_env.game("family_reunion", players=2),
        addams_env.game("card_game_pickup", players=4, max_cycles=1),  # often never asked
    ]
)
@pytest.mark.parametrize("on_illegal", ["raise", "random"])
def test_the_vector_env_matches_gymnasiums_sync_vector_env(game, on_illegal):
    settings = {"opponents": [first_legal, last_legal], "on_illegal": on_illegal}
    ours = make_vec(game, 4, **settings)
    assert ours.metadata["autoreset_mode"] == AutoresetMode.SAME_STEP
    theirs = gymnasium.vector.SyncVectorEnv(
        [lambda: make(game, **settings)] * 4, autoreset_mode=AutoresetMode.SAME_STEP
    )
    seeds = [3, 4, 5, 14206972823573959447]  # the last deal truncates itself, if max_cycles is 1
    results, endings = [env.reset(seed=seeds) for env in (ours, theirs)], 0
    for number in range(60):
        (*arrays, info), (*expected, expected_info) = results
        assert data_equivalence(tuple(arrays), tuple(expected), exact=True)
        assert plain(info) == plain(expected_info)
        assert arrays[0] in ours.observation_space
        endings += "final_obs" in info
        actions = info["action_mask"].argmax(axis=1) * (on_illegal == "raise" or number % 2)
        results = [env.step(actions) for env in (ours, theirs)]
    assert endings


def test_a_vector_envs_seed_repeats_and_its_neighbour_shares_no_game():
    env = make_vec(addams_env.game("card_game_hand", hand_size=6), 50, seat=0)

    def first_steps(seed):
        env.reset(seed=seed)
        for _ in range(12):
            seen = env.step(env.action_masks().argmax(axis=1))[0]
        return list(map(bytes, seen))

    assert first_steps(0) == first_steps(0)
    assert len({*first_steps(0), *first_steps(1)}) == 100
