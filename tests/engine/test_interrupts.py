"""Ctrl-C is answered quickly, and leaves whatever it cut short whole or asking for a reset."""

import copy
import itertools
import pickle
import signal
import sys
import threading
import time

import gymnasium
import numpy as np
import pytest
from play import first_legal

import addams_env
from addams_agents import load_policy
from addams_agents.sb3 import AddamsVecEnv
from addams_env import AddamsError
from addams_env.records import Record
from addams_env.transitions import TransitionCollector

# Even spins never reach the odd squares, so a game is all spins and no choices.
ENDLESS = {
    "spinner": [2, 4],
    "race_length": 1,
    "board": ["start", "granny", "stairs", "cemetery", *["stairs"] * 4],
    "invitations": [["lois", "cousin_it", "long_arm", "cousin_lumpy"]] * 6,
    "guest_cards": {"lois": 1, "cousin_it": 1, "long_arm": 1, "cousin_lumpy": 1},
}


def is_interrupted(call, line):
    """Run `call`, with Ctrl-C arriving at that line of our code. False if it has fewer lines."""
    lines = itertools.count()

    def watch(frame, event, _):
        if event == "line" and "addams_" in frame.f_code.co_filename and next(lines) == line:
            raise KeyboardInterrupt
        return watch

    sys.settrace(watch)
    try:
        call()
    except KeyboardInterrupt:
        return True
    finally:
        sys.settrace(None)
    return False


@pytest.mark.parametrize("events", [False, True])
@pytest.mark.parametrize("max_cycles", [1, 50], ids=["last step", "mid-game"])
def test_an_interrupted_step_leaves_a_table_as_it_was(events, max_cycles):
    table = addams_env.Table(addams_env.game("card_game", max_cycles=max_cycles), events=events)
    table.reset(1)
    table.step(1)
    expected, before = table.clone(), (Record.from_table(table), table.player, table.text(0))
    expected.step(1)
    for line in itertools.count():
        if not is_interrupted(lambda: table.step(1), line):
            break
        assert (Record.from_table(table), table.player, table.text(0)) == before
    assert line > 5
    assert (table.text(0), table.is_playing) == (expected.text(0), max_cycles > 1)


@pytest.mark.parametrize(("size", "events"), [(4, False), (4, True), (8192, False)])
@pytest.mark.parametrize("method", ["step", "reset"])
def test_an_interrupted_batch_is_whole_or_asks_for_a_reset(method, size, events):
    start = addams_env.batch("card_game_hand", size, seed=0, threads=2, events=events)
    arguments = [start.reset().action_mask.argmax(axis=1)] * (method == "step")
    finished, refusals = start.clone(), 0
    getattr(finished, method)(*arguments)
    wholes = [games.state().tobytes() for games in (start, finished)]
    for line in itertools.count():
        games = start.clone()
        if not is_interrupted(lambda: getattr(games, method)(*arguments), line):  # noqa: B023
            break
        try:
            assert games.state().tobytes() in wholes
        except AddamsError as error:
            assert "call reset()" in str(error)
            refusals += 1
            games.reset()
        games.step(games.current().action_mask.argmax(axis=1))
        assert games.is_sound().all()
    assert refusals


def aec_step(env):
    if not env.agents:
        return None
    seen, reward, *ended, _ = env.last()
    env.step(None if any(ended) else seen["action_mask"].argmax())
    return seen["observation"], reward, ended


def parallel_step(env):
    masks = env.table.observe_all()[1]
    return env.step(dict(zip(env.possible_agents, masks.argmax(axis=1), strict=True)))[:4]


def learner_step(env):
    return env.step(env.action_masks().argmax(axis=-1))


def collector_step(collector):
    return collector.step(collector.games.current().action_mask.argmax(axis=1))


SHORT = addams_env.game("card_game_hand", max_cycles=2)
ID, OPTIONS = "addams/card_game_hand-v0", {"max_cycles": 2, "opponents": first_legal}
ADAPTERS = {
    "aec": (lambda: addams_env.env(SHORT), aec_step),
    "parallel": (lambda: addams_env.parallel_env(SHORT), parallel_step),
    "gymnasium": (lambda: gymnasium.make(ID, **OPTIONS), learner_step),
    "vector": (lambda: gymnasium.make_vec(ID, 2, **OPTIONS), learner_step),
    "vector, compiled": (lambda: gymnasium.make_vec(ID, 2, max_cycles=2), learner_step),
    "sb3": (lambda: AddamsVecEnv(SHORT, 2, opponents=first_legal), learner_step),
    "collector": (lambda: TransitionCollector(addams_env.batch(SHORT, 2)), collector_step),
}


def seeded_reset(env, seed):
    if isinstance(env, AddamsVecEnv):
        env.seed(seed)
        return env.reset()
    return env.reset([seed, seed]) if isinstance(env, TransitionCollector) else env.reset(seed=seed)


@pytest.mark.parametrize(
    ("name", "method"),
    [
        *itertools.product(ADAPTERS, ["step", "last step", "reset"]),
        *itertools.product(["aec", "parallel", "gymnasium"], ["restore"]),
    ],
)
def test_an_interrupted_adapter_is_whole_or_asks_for_a_reset(name, method):
    build, step = ADAPTERS[name]
    other = build()
    seeded_reset(other, 4)
    step(other)
    call = {
        "reset": lambda env: seeded_reset(env, 2),
        "restore": lambda env: env.restore(other),
    }.get(method, step)

    def future(env):
        results = []
        try:
            results.extend(pickle.dumps(step(env)) for _ in range(3))
        except AddamsError as error:
            assert "call reset()" in str(error)
        return results

    start = build()
    seeded_reset(start, 1)
    fresh = future(copy.deepcopy(start))
    for _ in range({"aec": 3}.get(name, 1) * (method == "last step")):
        step(start)
    finished, refusals = copy.deepcopy(start), 0
    call(finished)
    wholes = [future(copy.deepcopy(start)), future(finished)]
    for line in itertools.count():
        env = copy.deepcopy(start)
        if not is_interrupted(lambda: call(env), line):  # noqa: B023
            break
        results = future(env)
        assert results in wholes or not results
        refusals += not results
        seeded_reset(env, 1)
        assert future(env) == fresh
    assert refusals


def endless_reunions(threads):
    games = addams_env.batch(
        "family_reunion",
        4000,
        seed=0,
        threads=threads,
        players=6,
        edition=ENDLESS,
        max_cycles=10**6,
    )
    step = games.reset()
    for _ in range(5):
        step = games.step(step.action_mask.argmax(axis=1))
    return lambda: games.step(step.action_mask.argmax(axis=1))


def many_playouts(threads):
    games = addams_env.batch("card_game", 2, seed=0, threads=threads)
    games.reset(), games.playouts()
    return lambda: games.playouts(10**8)


def deep_search(threads):
    step, rng = addams_env.batch("card_game_hand", 64, seed=0).reset(), np.random.default_rng(0)
    load_policy("search@8", "card_game_hand")(*step[:2], rng)
    policy = load_policy("search@1000000", "card_game_hand", threads=threads)
    return lambda: policy(*step[:2], rng)


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("prepare", [endless_reunions, many_playouts, deep_search])
def test_a_long_call_answers_ctrl_c_within_a_second_of_its_own_time(prepare, threads):
    call = prepare(threads)
    ctrl_c = threading.Timer(0.05, signal.raise_signal, [signal.SIGINT])
    start = time.process_time()
    with pytest.raises(KeyboardInterrupt):
        ctrl_c.start()
        call()
        ctrl_c.cancel()  # or it would stop the whole run of tests
    time.sleep(0.1)
    assert time.process_time() - start < 1
