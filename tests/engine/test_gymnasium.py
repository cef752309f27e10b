"""One learner among opponents: `gymnasium.make` and `gymnasium.make_vec`."""

import copy
import functools

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from play import each, each_game, each_size, first_legal, pickled, pickled_read_only, short

import addams_env
from addams_agents import load_policy
from addams_env import AddamsError, IllegalActionError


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
@pytest.mark.parametrize("mode", AutoresetMode)
def test_the_vector_env_matches_gymnasiums_sync_vector_env(game, on_illegal, mode):
    opponents = [first_legal, last_legal] if on_illegal == "raise" else None
    settings = {"opponents": opponents, "on_illegal": on_illegal}
    ours = make_vec(game, 4, autoreset_mode=mode, **settings)
    assert ours.metadata["autoreset_mode"] == mode
    theirs = SyncVectorEnv([lambda: make(game, **settings)] * 4, autoreset_mode=mode)
    seeds = [3, 4, 5, 14206972823573959447]  # the last deal truncates itself, if max_cycles is 1

    def both(call):
        (*arrays, info), (*expected, expected_info) = call(ours), call(theirs)
        assert data_equivalence(tuple(arrays), tuple(expected), exact=True)
        assert plain(info) == plain(expected_info)
        assert arrays[0] in ours.observation_space
        return arrays

    def reset(**keywords):
        both(lambda env: env.reset(**copy.deepcopy(keywords)))  # theirs empties its options

    reset(seed=seeds)
    endings = 0
    for number in range(80):
        actions = ours.action_masks().argmax(axis=1) * (on_illegal == "raise" or number % 2)
        ended = np.logical_or(*both(lambda env: env.step(actions))[2:])  # noqa: B023
        endings += ended.sum()
        if ended.any() and (mode is AutoresetMode.DISABLED or number % 3 == 0):
            reset(options={"reset_mask": ended})
        if number == 7:
            reset(seed=[8, None, 9, None], options={"reset_mask": np.arange(4) < 2, "seat": 1})
    assert endings


def test_next_step_is_the_default_and_a_finished_game_under_disabled_asks_for_its_reset():
    game = addams_env.game("card_game", max_cycles=1)
    assert make_vec(game, 2).metadata["autoreset_mode"] is AutoresetMode.NEXT_STEP
    env = make_vec(game, 2, autoreset_mode="Disabled")
    with pytest.raises(AddamsError, match="with no reset_mask"):
        env.reset(options={"reset_mask": np.ones(2, bool)})
    env.reset(seed=1)
    env.step(env.action_masks().argmax(axis=1))
    with pytest.raises(AddamsError, match="game 0 is over"):
        env.step([0, 0])
    with pytest.raises(AddamsError, match="reset_mask must be 2 booleans"):
        env.reset(options={"reset_mask": [0, 1]})


@pytest.mark.parametrize("opponents", [None, first_legal], ids=["compiled", "called"])
@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_every_game_is_delivered_though_the_learner_is_never_asked(opponents, mode):
    game, size = addams_env.game("card_game_pickup", players=4), 300
    env = make_vec(game, size, opponents=opponents, autoreset_mode=mode)
    info = env.reset(seed=[*range(size)])[1]
    unasked = np.flatnonzero(info["action_mask"][:, 0])
    _, rewards, terminated, _, _ = env.step(info["action_mask"].argmax(axis=1))
    assert len(unasked) > 3 and terminated[unasked].all()
    single = make(game, opponents=opponents)
    for seed in unasked.tolist():
        assert single.reset(seed=seed)[1]["action_mask"].nonzero()[0].tolist() == [0]
        with pytest.raises(IllegalActionError):
            single.step(1)
        own = 1 if single.table.winner == info["seat"][seed] else -1 / 3
        assert single.step(0)[1:3] == (own, True) and single.table.seed == seed
        assert rewards[seed] == pytest.approx(own)
        with pytest.raises(AddamsError, match="call reset"):
            single.step(0)


@each_game
@pytest.mark.parametrize("dtype", [None, "int8", np.float64])
def test_observations_have_the_chosen_type_and_opponents_get_int8(game, dtype):
    def opponent(observations, masks, rng):
        assert observations.dtype == masks.dtype == np.int8
        return first_legal(observations, masks, rng)

    settings = {"opponents": opponent} | ({"dtype": dtype} if dtype else {})
    game, wanted = short(game, 3), np.dtype(dtype or "float32")
    env, envs = make(game, **settings), make_vec(game, 1, autoreset_mode="SameStep", **settings)
    seen = [env.reset(seed=0)[0], play_episode(env)[-1][0], envs.reset(seed=0)[0]]
    while "final_obs" not in (info := envs.step(envs.action_masks().argmax(axis=1))[-1]):
        pass
    spaces = env.observation_space, envs.observation_space
    assert {each.dtype for each in (*seen, info["final_obs"][0], *spaces)} == {wanted}


@pytest.mark.parametrize("on_illegal", ["raise", "random"])
@pytest.mark.parametrize("size", [None, 2])
def test_the_librarys_contracts(size, on_illegal):
    game = addams_env.game("card_game_hand")
    build = functools.partial(make_vec, game, size) if size else functools.partial(make, game)
    env, twin = build(on_illegal=on_illegal), build(on_illegal=on_illegal)
    env.reset()
    twin.reset(seed=env.np_random_seed)  # so an unseeded run can be repeated
    assert data_equivalence(env.reset(), twin.reset(), exact=True)
    info = env.reset(seed=7)[1]
    assert env.np_random_seed == 7
    assert env.step(info["action_mask"].argmax(axis=-1))[-1].keys() == info.keys()
    with pytest.warns(UserWarning, match="render mode"):
        assert env.render() is None


@pytest.mark.parametrize("size", [None, 2])
def test_an_opponent_must_fit_and_its_generator_does_not_name_the_deal(size):
    game, drawn = addams_env.game("card_game_hand"), []
    build = functools.partial(make_vec, game, size) if size else functools.partial(make, game)

    def opponent(observations, masks, rng):
        drawn.append(rng.bit_generator.seed_seq.entropy)
        return first_legal(observations, masks, rng)

    for seed in 5, 5, 6:
        build(opponents=opponent, seat=1).reset(seed=[seed] * size if size else seed)
    assert drawn[0] == drawn[1] != drawn[2] and min(drawn) > 2**64
    opponent.game = addams_env.game(game, hand_size=2)
    with pytest.raises(AddamsError, match="made for hand_size 2, not 3"):
        build(opponents=[first_legal, opponent])


def test_a_vector_envs_seed_repeats_and_its_neighbour_shares_no_game():
    env = make_vec(addams_env.game("card_game_hand", hand_size=6), 50, seat=0)

    def first_steps(seed):
        env.reset(seed=seed)
        for _ in range(12):
            seen = env.step(env.action_masks().argmax(axis=1))[0]
        return list(map(bytes, seen))

    assert first_steps(0) == first_steps(0)
    assert len({*first_steps(0), *first_steps(1)}) == 100


@each_game
@pytest.mark.parametrize("name", ["heuristic", "search@4", "champion"])
def test_a_shipped_policy_can_be_the_learner_under_the_defaults(game, name):
    """It is shown float32 rows, and finished games."""
    game, rng = short(game, 2), np.random.default_rng(0)
    env, policy, endings = make_vec(game, 4), load_policy(name, game), 0
    seen, info = env.reset(seed=0)
    for _ in range(6):
        seen, _, _, truncated, info = env.step(policy(seen, info["action_mask"], rng))
        endings += truncated.sum()
    assert endings
