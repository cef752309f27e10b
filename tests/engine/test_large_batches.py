"""What only a large batch does: code compiled for its settings, threads, and reused memory."""

import io
import os
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from play import (
    ALL_OPTIONS,
    GENERAL,
    each,
    each_game,
    random_actions,
    random_steps,
)

import addams_env
from addams_env import IllegalActionError
from addams_env.runtime.batch import MIN_GAMES_TO_FIX_RULES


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
@each(ALL_OPTIONS + GENERAL)
def test_a_large_batch_plays_as_a_small_one_does_with_any_options(game):
    assert_plays_as_a_small_batch_does(game)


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


@pytest.mark.parametrize("size", [4096, 20_000])
def test_threads_do_not_change_the_games(size):
    alone, shared = (addams_env.batch("family_reunion", size, seed=0, threads=n) for n in (1, 3))
    for one, other in zip(random_steps(alone, 30), random_steps(shared, 30), strict=True):
        assert all(map(np.array_equal, one[:6], other[:6]))


def test_a_second_thread_does_a_share_of_the_work():
    games = addams_env.batch("card_game_hand", 64, seed=0, threads=2)
    games.reset(), games.playouts(1)
    own, everyone = time.thread_time(), time.process_time()
    games.playouts(1000)
    own, everyone = time.thread_time() - own, time.process_time() - everyone
    assert own < 0.7 * everyone


def test_a_job_that_no_thread_has_got_to_keeps_no_arrays_alive(monkeypatch):
    games, may_go_on = addams_env.batch("card_game_hand", 4096, threads=2), threading.Event()
    with ThreadPoolExecutor(1) as busy:
        busy.submit(may_go_on.wait, 60)
        monkeypatch.setattr("addams_env.runtime.threads._pool", lambda: busy)
        is_kept = weakref.ref(games.reset().observation)() is not None
        may_go_on.set()
    assert not is_kept


def test_the_default_number_of_threads_follows_a_containers_quota(monkeypatch):
    quota = "/sys/fs/cgroup/cpu.max"
    exists, real_open = os.path.exists, open
    addams_env.batch("card_game", 1)
    monkeypatch.setattr("os.path.exists", lambda path: path == quota or exists(path))
    monkeypatch.setattr(
        "builtins.open",
        lambda path, *args: (
            io.StringIO("100000 100000") if path == quota else real_open(path, *args)
        ),
    )
    assert addams_env.batch("card_game", 1).threads == 1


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


def test_very_large_arrays_can_be_passed_as_out():
    games = addams_env.batch("card_game_hand", 20_000, seed=0)
    list(random_steps(games, 3))
    twin = games.clone()
    step = games.step(games.current().action_mask.argmax(axis=1))
    twin.step(twin.current().action_mask.argmax(axis=1))
    actions = step.action_mask.argmax(axis=1)
    assert games.step(actions, out=step).observation is step.observation
    assert np.array_equal(step.observation, twin.step(actions).observation)
