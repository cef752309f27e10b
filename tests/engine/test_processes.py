"""Compiling, caching, threads and processes."""

import multiprocessing
import os
import shutil
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numba.core import event
from play import SMALLEST, pickled, pickled_read_only, random_steps

import addams_env

PACKAGE = Path(addams_env.__file__).parent
# Prints whether the import compiled anything, the size of a pile, and whether the deal did.
SCRIPT = """
    from numba.core import event
    with event.install_recorder("numba:compile") as importing:
        import addams_env
    with event.install_recorder("numba:compile") as playing:
        table = addams_env.Table(addams_env.game("card_game"))
        table.reset(0)
    print(bool(importing.buffer), len(table.view(None).seats[0].pile), bool(playing.buffer))
"""


def run(script, folder=None, **variables):
    inherited = {k: v for k, v in os.environ.items() if not (folder and k.startswith("NUMBA_"))}
    command = [sys.executable, "-c", textwrap.dedent(script)]
    done = subprocess.run(
        command, cwd=folder, env={**inherited, **variables}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


@pytest.fixture
def install(tmp_path):
    """A folder with a copy of the package that has never been run."""
    shutil.copytree(PACKAGE, tmp_path / PACKAGE.name, ignore=shutil.ignore_patterns("__pycache__"))
    return tmp_path


def test_import_compiles_nothing_a_second_start_is_cached_and_an_edited_callee_is_noticed(install):
    assert run(SCRIPT, install) == ["False", "20", "True"]
    assert run(SCRIPT, install) == ["False", "20", "False"]
    callee = install / PACKAGE.name / "games" / "cards" / "state.py"
    callee.write_text(callee.read_text().replace("(11, 11, 11, 6)", "(11, 11, 11, 4)"))
    assert run(SCRIPT, install) == ["False", "19", "True"]


@pytest.mark.slow
def test_a_damaged_or_full_cache_only_costs_compiling_again(install):
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))\n"
    assert run(full + textwrap.dedent(SCRIPT), install)[1:] == ["20", "True"]
    assert not list(install.rglob("*.nbc"))
    run(SCRIPT, install)
    for damage in (lambda code: b"", lambda code: code[:5000] + bytes(100) + code[5100:]):
        for file in install.rglob("*.nbc"):
            file.write_bytes(damage(file.read_bytes()))
        assert run(SCRIPT, install)[1:] == ["20", "True"]
    assert run(SCRIPT, install)[1:] == ["20", "False"]


def test_without_the_compiler_it_says_so_in_one_line():
    script = """
        import addams_env
        try:
            addams_env.env("card_game").reset()
        except addams_env.AddamsError as error:
            print(error)
    """
    assert "NUMBA_DISABLE_JIT" in run(script, NUMBA_DISABLE_JIT="1")


def test_it_runs_where_no_cache_can_be_written_and_there_is_no_home(install):
    # Permissions don't stop root, but a file where each cache folder would go stops anyone.
    for module in install.rglob("__init__.py"):
        module.with_name("__pycache__").touch()
    before = set(install.rglob("*"))
    assert run(SCRIPT, install, HOME=os.devnull, XDG_CACHE_HOME=os.devnull)[1] == "20"
    assert set(install.rglob("*")) == before


@pytest.mark.parametrize("order", ["torch, addams_env", "addams_env, torch"])
def test_neither_import_order_changes_torchs_thread_count(order):
    script = f"""
        import {order}
        print(torch.get_num_threads())
        torch.set_num_threads(1)
        games = addams_env.batch("card_game", 4096, threads=2)
        games.step(games.reset().action_mask.argmax(axis=1))
        print(torch.get_num_threads())
    """
    assert run(script, OMP_NUM_THREADS="2", MKL_DYNAMIC="false") == ["2", "1"]


def play_with_odd_arrays(game, size=4):
    games, env = addams_env.batch(game, size, seed=0), addams_env.env(game)
    games.reset(seeds=[*range(size - 1), 2**64 - 1]), env.reset(seed=np.uint8(1))
    for copier in (pickled, pickled_read_only):
        games, env = copier(games), copier(env)
        actions = games.current().action_mask.argmax(axis=1)
        actions.flags.writeable = False
        games.clone().step(actions)
        games.step(actions[:3:2].astype(np.int16), games=np.uint8([0, 2]), observe=False)
        games.observe(np.int8(1)), env.table.observe(np.int8(1))
        env.step(np.int8(env.table.random_action()))


def test_no_option_compiles_a_small_batch_again_and_max_cycles_no_large_one():
    for name in ("card_game_hand", "family_reunion"):
        play_with_odd_arrays(addams_env.game(name))
        play_with_odd_arrays(addams_env.game(name), 1024)
    with event.install_recorder("numba:compile") as compiling:
        play_with_odd_arrays(addams_env.game("card_game"))
        play_with_odd_arrays(addams_env.game("card_game_pickup", players=4))
        play_with_odd_arrays(addams_env.game("card_game_hand", hand_size=6, pickup="loser_first"))
        play_with_odd_arrays(addams_env.game("family_reunion", players=2, edition=SMALLEST), 1024)
        for name in ("card_game_hand", "family_reunion"):  # a limit that no cache has met
            play_with_odd_arrays(
                addams_env.game(name, max_cycles=10**5 + os.getpid() % 10**5), 1024
            )
    assert not compiling.buffer


def final_observations(games):
    *_, last = random_steps(games, 5)
    return last.observation


def threaded_batch(seed=0):
    return addams_env.batch("card_game_hand", 4096, seed=seed, threads=2)


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_child_process_can_step_after_its_parent_has(method):
    expected = final_observations(threaded_batch())
    with multiprocessing.get_context(method).Pool(1) as pool:
        found = pool.apply_async(final_observations, [threaded_batch()]).get(timeout=300)
    assert (found == expected).all()


def test_separate_batches_can_be_stepped_from_separate_threads():
    expected = [final_observations(threaded_batch(seed)) for seed in range(4)]
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(final_observations, map(threaded_batch, range(4))))
    assert np.array_equal(found, expected)


def test_a_batch_works_in_a_thread_that_outlives_the_main_one():
    script = """
        import threading
        import addams_env

        def work():
            threading.main_thread().join()
            for threads in (1, 2, None):
                games = addams_env.batch("card_game_hand", 8192, seed=0, threads=threads)
                step = games.step(games.reset().action_mask.argmax(axis=1))
                print(hash(step.observation.tobytes()))

        threading.Thread(target=work).start()
    """
    one, two, every_core = run(script)
    assert one == two == every_core
