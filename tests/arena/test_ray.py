"""A real cluster of two nodes, on loopback."""

import json
import os
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import auditor
import pytest
import ray

import addams_env
from addams_agents import load_policy, run_benchmark, tournament
from addams_agents.training.config import load_config
from addams_agents.training.sweep import sweep
from addams_env import AddamsError

pytestmark = pytest.mark.slow

FIELD = {"fragile": "arena_policies:fragile", "rules": "heuristic", "search": "search@8"}
SETTINGS = {"players": 3, "mixed": True, "games": 240, "chunk_games": 30, "seed": 4}
NODE = {"num_cpus": 1, "node_ip_address": "127.0.0.1", "include_dashboard": False}


@pytest.fixture(scope="module")
def cluster():
    with pytest.MonkeyPatch.context() as patch, tempfile.TemporaryDirectory() as scratch:
        patch.setenv("ARENA_ORDERS", scratch)
        patch.setenv("PYTHONPATH", str(Path(__file__).parent), prepend=os.pathsep)
        patch.setenv("RAY_TMPDIR", scratch)
        patch.setenv("RAY_AUTH_TOKEN", secrets.token_hex(32))
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # on any system: loopback only
        from ray.cluster_utils import Cluster

        patch.setattr("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False)
        # This process asks cloud metadata services where it is, even with usage stats off.
        patch.setattr("ray._private.node.Node.start_api_server", lambda *_, **__: None)
        nodes = Cluster()
        try:
            nodes.add_node(**NODE)
            nodes.add_node(**NODE)
            yield nodes
        finally:
            nodes.shutdown()


@pytest.fixture(scope="module")
def expected(cluster):
    return tournament("family_reunion", FIELD, threads=1, **SETTINGS)


def at_game(count, act):
    """A progress callback that acts once."""
    waiting = [act]
    return lambda done, total: done >= count and waiting and waiting.pop()()


def test_the_command_gives_the_same_results_as_one_thread_or_two(cluster, expected, tmp_path):
    names = [f"{label}={name}" for label, name in FIELD.items()]
    options = f"--players 3 --mixed --games 240 --chunk-games 30 --seed 4 --ray {cluster.address}"
    command = [sys.executable, "-m", "addams_agents.cli", "tournament", "family_reunion", *names]
    subprocess.run([*command, *options.split(), "--out", tmp_path], check=True)
    untimed = {"seconds_per_decision": None}
    written = json.loads((tmp_path / "results.json").read_text())
    assert written | untimed == expected.to_dict() | untimed
    assert tournament("family_reunion", FIELD, threads=2, **SETTINGS) == expected


def test_both_nodes_play(cluster, tmp_path):
    def signs_in(observations, masks, rng):
        (tmp_path / ray.get_runtime_context().get_node_id()).touch()
        return masks.argmax(axis=1)

    tournament("family_reunion", [signs_in, "search@64"], ray=cluster.address, **SETTINGS)
    assert len(list(tmp_path.iterdir())) == 2


def test_killing_a_worker_midway_changes_nothing(cluster, expected):
    order = Path(os.environ["ARENA_ORDERS"], "kill")
    given = []
    progress = at_game(500, lambda: given.append(order.touch()))
    result = tournament("family_reunion", FIELD, ray=cluster.address, progress=progress, **SETTINGS)
    assert given
    assert not order.exists()
    assert result == expected


def test_killing_a_node_midway_changes_nothing(cluster, expected):
    (node,) = cluster.worker_nodes
    progress = at_game(500, lambda: cluster.remove_node(node, allow_graceful=False))
    result = tournament("family_reunion", FIELD, ray=cluster.address, progress=progress, **SETTINGS)
    assert not cluster.worker_nodes
    cluster.add_node(**NODE)
    assert result == expected


def test_an_interrupted_run_resumes_to_the_same_results(cluster, expected, tmp_path):
    def interrupt():
        raise KeyboardInterrupt

    settings = {**SETTINGS, "ray": cluster.address, "out": tmp_path}
    with pytest.raises(KeyboardInterrupt):
        tournament("family_reunion", FIELD, progress=at_game(500, interrupt), **settings)
    assert len(list(tmp_path.rglob("*.safetensors"))) >= 500 / 30
    assert tournament("family_reunion", FIELD, **settings) == expected


def test_a_faulty_policy_is_named_as_it_is_without_ray(cluster):
    field = {"bad": "arena_policies:illegal", "rules": "heuristic"}
    with pytest.raises(AddamsError, match=r"^policy bad failed with seed 4.* is illegal"):
        tournament("family_reunion", field, ray=cluster.address, **SETTINGS)


def test_a_sweep_trains_the_same_weights_as_it_does_here(cluster, tmp_path):
    small = {"learning": {"games": 16, "rollout": 4}, "evaluation": {"times": 1, "games": 16}}
    load_policy("champion-v1", "card_game_pickup").save(rival := str(tmp_path / "rival"))
    config = load_config(game="card_game_pickup", steps=256, opponents=rival, **small)
    here = sweep(config, 2, tmp_path / "here", games=40)
    there = sweep(config, 2, tmp_path / "there", games=40, ray=cluster.address)
    assert there.ratings == here.ratings
    digests = [[policy["digest"] for policy in s.policies.values()] for s in (here, there)]
    assert digests[0] == digests[1]
    assert len(set(digests[0])) == 3


@pytest.mark.parametrize("needs", [{"threads": 2}, {"device": "cuda"}], ids=str)
def test_a_task_that_no_node_can_hold_is_refused(cluster, needs, tmp_path):
    config = load_config(game="card_game_pickup", steps=256, **needs)
    with pytest.raises(AddamsError, match="no node of the cluster"):
        sweep(config, 1, tmp_path, ray=cluster.address)


def test_a_task_that_is_always_killed_for_memory_ends_the_run(cluster, monkeypatch):
    from addams_agents.arena.cluster import connect

    monkeypatch.setenv("RAY_memory_usage_threshold", "0.001")  # of this one node
    monkeypatch.setenv("RAY_min_memory_free_bytes", "-1")
    node = cluster.add_node(**NODE | {"num_cpus": 2})
    try:
        with (
            pytest.raises(AddamsError, match="low on memory"),
            connect(cluster.address, addams_env.game("card_game"), [], cores=2) as submit,
        ):
            submit(time.sleep, 60).result(timeout=100)
    finally:
        cluster.remove_node(node)


def test_each_policy_is_sent_once(cluster, monkeypatch):
    import ray

    sizes, put = [], ray.put
    monkeypatch.setattr(ray, "put", lambda packed: sizes.append(len(packed)) or put(packed))
    tournament(
        "card_game_pickup", dict.fromkeys("abcde", "champion-v1"), games=4, ray=cluster.address
    )
    assert len(sizes) == 5


def test_a_users_game_is_trained_and_rated(cluster, tmp_path):
    (tmp_path / "quick.toml").write_text(
        "steps = 64\nppo = {games = 16, rollout = 4}\nevaluation = {times = 1, games = 4}"
    )
    pig = Path(__file__).parents[2] / "examples/games/pig.py"
    command = [sys.executable, "-m", "addams_agents.cli", "--load", pig, "sweep", "pig"]
    options = f"--config quick.toml --seeds 1 --games 20 --out out --ray {cluster.address}"
    subprocess.run([*command, *options.split()], cwd=tmp_path, check=True)
    results = json.loads((tmp_path / "out/results-1-seeds/results.json").read_text())
    assert results["matches"]["trained"]["random"]["games"] == 20


def test_a_game_defined_in_the_script_itself_is_rated(cluster, tmp_path):
    source = (Path(__file__).parents[2] / "examples/games/pig.py").read_text()
    (tmp_path / "script.py").write_text(f"""{source}
from addams_agents import tournament
field = dict(a="random", b="random")
there = tournament("pig", field, games=20, ray={cluster.address!r})
assert there == tournament("pig", field, games=20)
""")
    subprocess.run([sys.executable, tmp_path / "script.py"], check=True)


def test_a_worker_whose_copy_of_a_module_differs_is_refused(cluster, tmp_path, monkeypatch):
    (tmp_path / "arena_policies.py").write_text("# edited")
    monkeypatch.setattr("arena_policies.__file__", str(tmp_path / "arena_policies.py"))
    with pytest.raises(AddamsError, match="copy of arena_policies differs"):
        tournament("family_reunion", FIELD, ray=cluster.address, **SETTINGS)


def test_an_address_where_nothing_listens_is_refused():
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        with pytest.raises(AddamsError, match="no Ray cluster at"):
            tournament(
                "card_game", ["random", "heuristic"], ray="{}:{}".format(*ours.getsockname())
            )


def test_a_policy_with_memory_plays_as_it_does_here(cluster):
    ray.cloudpickle.register_pickle_by_value(auditor)  # workers can't import it
    game = addams_env.game(auditor.GAME, max_cycles=60)
    field = {"memory": auditor.Auditor(), "random": "random"}
    there = tournament(game, field, games=24, chunk_games=6, ray=cluster.address)
    assert not field["memory"].games
    assert there == tournament(game, field, games=24, chunk_games=6)


def test_a_local_ray_can_be_started_again():
    script = (
        "from addams_agents.local_ray import local_ray\n"
        "for number in range(2):\n"
        "    with local_ray(1) as ray:\n"
        "        assert ray.get(ray.remote(lambda: number).remote()) == number"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_benchmark_gives_the_same_figures_and_survives_a_crash(cluster, tmp_path, monkeypatch):
    (tmp_path / "fickle.py").write_text(
        "import os\ndef train(game, steps, seed):\n    return os._exit(3) if seed else 'random'\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    entry = {"trainer": "fickle:train", "tasks": ["five"], "seeds": 2}
    there = run_benchmark(tmp_path / "out", ray=cluster.address, **entry)
    assert there.to_dict()["tasks"]["five"]["value"] == pytest.approx(2 / 3)
    assert "five, seed 1: its process died, with exit code 3" in there.errors[0]
