"""What only a large batch does: code compiled for its settings, threads, and reused memory."""

import copy
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from play import (
    ALL_OPTIONS,
    each,
    each_game,
    pickled,
    pickled_read_only,
    random_actions,
    random_steps,
)

import addams_env
from addams_env import IllegalActionError
from addams_env.engine.crew import crew
from addams_env.engine.hot_loops import MIN_GAMES_TO_FIX_RULES


def assert_plays_as_a_small_batch_does(game):
    large = addams_env.batch(game, MIN_GAMES_TO_FIX_RULES, seed=1)
    small = addams_env.batch(game, 200, seed=1)
    large.reset(), small.reset()
    step, rng, endings = large.current(), np.random.default_rng(0), 0
    for number in range(300):
        actions, until = random_actions(step.action_mask, rng), {"until": 1} if number % 3 else {}
        step, expected = large.step(actions, **until), small.step(actions[:200], **until)
        for found, wanted in zip(step[:6], expected[:6], strict=True):
            assert np.array_equal(found[:200], wanted)
        assert np.array_equal(large.observe(0).observation[:200], small.observe(0).observation)
        endings += expected.terminated.sum()
    assert endings


@each_game
def test_a_large_batch_plays_as_a_small_one_does(game):
    assert_plays_as_a_small_batch_does(game)


@pytest.mark.slow
@each(ALL_OPTIONS)
def test_a_large_batch_plays_as_a_small_one_does_with_any_options(game):
    assert_plays_as_a_small_batch_does(game)


@pytest.mark.parametrize("copied", [copy.deepcopy, pickled, pickled_read_only])
def test_a_copy_of_a_game_has_the_same_bytes_to_compile_for(copied):
    game = addams_env.game("family_reunion")
    for _ in range(5):
        np.full(game.rules.nbytes, 0xFF, np.uint8)  # leaves junk where the copy may be put
        assert copied(game).rules.tobytes() == game.rules.tobytes()


@pytest.mark.parametrize("row", [0, 2047, 2048, 4095])
@pytest.mark.parametrize("action", [0, -1, 65, 2**62])
def test_one_illegal_action_in_any_threads_part_changes_no_game(row, action):
    games = addams_env.batch("card_game_hand", 4096, seed=0, threads=2)
    *_, step = random_steps(games, 20)
    before, actions = games.state(), step.action_mask.argmax(axis=1)
    actions[row] = action
    with pytest.raises(IllegalActionError, match=f"in game {row};"):
        games.step(actions)
    assert np.array_equal(games.state(), before)


def interrupt_after(name, call):
    """Ctrl-C, arriving as the first function of that name returns."""

    def watch(frame, event, function):
        returning = {"return": frame.f_code.co_name, "c_return": getattr(function, "__name__", "")}
        if returning.get(event) == name:
            raise KeyboardInterrupt

    sys.setprofile(watch)
    try:
        with pytest.raises(KeyboardInterrupt):
            call()
    finally:
        sys.setprofile(None)


def test_ctrl_c_leaves_the_helpers_free():
    games = addams_env.batch("card_game_hand", 4096, seed=0, threads=2)
    games.reset()
    interrupt_after("acquire", games.observe)
    busy = crew().busy
    with ThreadPoolExecutor(1) as other:
        assert other.submit(busy.acquire, blocking=False).result()
        other.submit(busy.release).result()


def test_after_ctrl_c_in_a_reset_actions_are_checked_against_the_new_games():
    games = addams_env.batch("card_game_hand", 100, seed=0)
    games.reset()
    interrupt_after("_run_logged", games.reset)
    assert not games.replace_illegal(games.observe().action_mask.argmax(axis=1))[1].any()


@pytest.mark.parametrize(
    "keep",
    [lambda rows: rows, lambda rows: rows[5:9].T, memoryview, lambda rows: rows.view(np.uint8)[-1]],
    ids=["array", "slice", "memoryview", "view"],
)
def test_very_large_arrays_are_never_overwritten_while_any_part_is_kept(keep):
    games = addams_env.batch("card_game_hand", 20_000, seed=0)
    kept = [(keep(s.observation), np.array(keep(s.observation))) for s in random_steps(games, 6)]
    assert all(np.array_equal(*pair) for pair in kept)
    assert not np.array_equal(kept[1][1], kept[-1][1])


def test_very_large_arrays_that_were_dropped_are_used_again_and_can_be_passed_as_out():
    games = addams_env.batch("card_game_hand", 20_000, seed=0)
    addresses = [step.observation.ctypes.data for step in random_steps(games, 8)]
    assert len(set(addresses[1:])) == 2
    twin = games.clone()
    step = games.step(games.current().action_mask.argmax(axis=1))
    twin.step(twin.current().action_mask.argmax(axis=1))
    actions = step.action_mask.argmax(axis=1)
    assert games.step(actions, out=step).observation is step.observation
    assert np.array_equal(step.observation, twin.step(actions).observation)
