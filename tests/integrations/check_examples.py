"""`make integrations`: every example learns, with its framework in an environment of its own.

An example that uses masks ends with an error if it makes an illegal move.
"""

import functools
import http.server
import json
import os
import re
import resource
import threading
from pathlib import Path

import pytest
from environments import ROOT, TORCH, install, run
from scipy.stats import binomtest

import addams_env

FRAMEWORKS = {
    "sb3": (TORCH, "sb3-contrib==2.9.2", f"{ROOT}[train,arena,onnx]"),
    "rllib": (TORCH, "ray[rllib]==2.61.0"),
    "torchrl": (TORCH, "torchrl==0.15.0", f"{ROOT}[minari]"),
    "tianshou": (TORCH, "tianshou==2.1.0"),
    "openspiel": ("open-spiel==2.0.2",),
    "deep_cfr": (TORCH, "open-spiel==2.0.2", "dm-tree==0.1.10"),
    "language": (TORCH, "transformers==5.27.1", "textarena==0.7.4"),
    "grpo": (
        TORCH,
        "transformers==5.27.1",
        "trl==1.21.0",
        "datasets==5.2.0",
        "verifiers==0.4.0",
        "renderers==0.4.1",  # verifiers allows 0.5, but imports a name that 0.5 lacks
    ),
    "jax": (f"{ROOT}[jax]", "optax==0.2.9", "mctx==0.0.71", "pgx==2.6.0"),
    "minari": ("minari[create,hdf5]==0.6.0", "pillow"),
}
EXAMPLES = {
    "sb3_ppo": "sb3",
    "sb3_ppo plain": "sb3",
    "sb3_ppo recurrent": "sb3",
    "sb3_league": "sb3",
    "tree_search": "sb3",
    "reward_shaping": "sb3",
    "self_play_ppo": "sb3",
    "text_agent": "sb3",
    "count_cards": "sb3",
    "own_learner_dqn": "sb3",
    "own_network": "sb3",
    "fine_tune_champion": "sb3",
    "rllib_ppo": "rllib",
    "torchrl_ppo": "torchrl",
    "tianshou_dqn": "tianshou",
    "jax_ppo": "jax",
    "jax_mctx": "jax",
}
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
LOCAL_ONLY = Path(__file__).with_name("local_only.py")
CLEARLY_ABOVE_RANDOM = 0.7  # for the low end of the 95% interval; random play wins 0.5


@functools.cache
def python_with(framework):
    return install(ROOT / f".venv-{framework}", ROOT, *FRAMEWORKS[framework]) / "python"


def test_no_example_is_left_out():
    found = {path.stem for path in (ROOT / "examples").glob("*.py")}
    assert found == {
        *(example.split()[0] for example in EXAMPLES),
        "benchmark_sb3",  # which tests/benchmark runs
        "openspiel_cfr",
        "openspiel_ismcts",
        "language_model",
        "trl_grpo",
        "verifiers_games",
    }


def test_a_real_language_model_plays_through_text_policy_and_textarena(tmp_path, capsys):
    """It is too small to play well, so its figures are shown and not judged."""
    python, transcript = python_with("language"), tmp_path / "transcript.jsonl"
    script, cores = ROOT / "examples" / "language_model.py", str(os.cpu_count())
    output = run(python, script, cwd=tmp_path, OMP_NUM_THREADS=cores)
    with capsys.disabled():
        print(f"\n{output}")
    invalid, answers = map(int, re.search(r"(\d+) invalid answers of (\d+)", output).groups())
    lines = [json.loads(line) for line in transcript.read_text().splitlines()]
    assert (answers, invalid) == (len(lines), sum(not line["is_valid"] for line in lines))
    assert any(line["answer"].strip() for line in lines)
    ended = re.findall(r"^addams/(\w+)-v\d+: .*(?:wins|forfeits|in time)\.$", output, re.MULTILINE)
    assert tuple(ended) == addams_env.GAMES


def run_offline(example, folder):
    """After the model's download, the example may ask for no other host."""
    python = python_with("grpo")
    files = ["*.json", "*.txt", "model.safetensors"]
    download = (
        f"import huggingface_hub as hub; hub.snapshot_download({MODEL!r}, allow_patterns={files})"
    )
    run(python, "-c", download, cwd=folder, HF_HUB_DISABLE_TELEMETRY="1")
    return run(python, LOCAL_ONLY, ROOT / "examples" / example, cwd=folder, HF_HUB_OFFLINE="1")


def test_trl_trains_a_real_model_on_graded_decisions(tmp_path, capsys):
    """A few steps teach it the form of a reply, and no skill."""
    output = run_offline("trl_grpo.py", tmp_path)
    with capsys.disabled():
        print(f"\n{output}")
    before, warmed_up, after = map(int, re.findall(r": (\d+) invalid answers of", output))
    assert before > warmed_up == after == 0
    assert -2 <= float(re.search(r"'rewards/regret_reward/mean': '(.*?)'", output)[1]) <= 0
    assert float(re.search(r"'grad_norm': '(.*?)'", output)[1]) > 0


def test_a_real_model_plays_through_verifiers(tmp_path, capsys):
    output = run_offline("verifiers_games.py", tmp_path)
    with capsys.disabled():
        print(f"\n{output}")
    counts = re.findall(r"^(\w+), seed .* (\d+) invalid answers of (\d+)$", output, re.MULTILINE)
    understood = {game for game, invalid, answers in counts if int(invalid) < int(answers)}
    assert understood == {"five", "card_game_pickup", "family_reunion"}


def test_verifiers_own_command_gets_the_rewards_of_text_env(tmp_path):
    class AlwaysTwo(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            reply = {"role": "assistant", "content": "2"}
            choice = {"index": 0, "message": reply, "finish_reason": "stop"}
            about = {"id": "", "object": "chat.completion", "created": 0, "model": "two"}
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps({**about, "choices": [choice]}).encode())

    python, examples = python_with("grpo"), ROOT / "examples"
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), AlwaysTwo) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/v1"
        arguments = (
            f"verifiers_games --env.game five --model two --client.base-url {url} "
            "--client.api-key-var NO_KEY -n 12 --no-push --no-rich"
        )
        command = python, LOCAL_ONLY, python.with_name("vf-eval"), *arguments.split()
        run("env", f"PYTHONPATH={examples}", *command, cwd=tmp_path, HOME=str(tmp_path))
        server.shutdown()
    (results,) = tmp_path.glob("outputs/*/traces.jsonl")
    episodes, env = (
        list(map(json.loads, results.read_text().splitlines())),
        addams_env.text_env("five"),
    )
    assert len(episodes) == 12
    for episode in episodes:
        prompt, _ = env.reset(seed=episode["task"]["data"]["seed"])
        for trace in episode["traces"]:
            assert trace["task"]["data"]["prompt"] == prompt
            prompt, reward, terminated, truncated, _ = env.step("2")
        assert terminated or truncated
        assert {trace["rewards"]["result"]["score"] for trace in episode["traces"]} == {reward}


@pytest.mark.parametrize("example", EXAMPLES)
def test_an_example_beats_random(example, tmp_path, capsys):
    python = python_with(EXAMPLES[example])
    before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
    # RLlib keeps a folder of results in the home folder.
    name, *arguments = example.split()
    output = run(
        python, ROOT / "examples" / f"{name}.py", *arguments, cwd=tmp_path, HOME=str(tmp_path)
    )
    seconds = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before
    found = re.search(r"^wins ([\d.]+)% of (\d+) games against random$", output, re.MULTILINE)
    games = int(found[2])
    low, high = binomtest(round(float(found[1]) / 100 * games), games).proportion_ci()
    with capsys.disabled():
        print(f"\n{example} {found[0]} ({low:.1%} to {high:.1%}), in {seconds:.0f} s of CPU")
    assert low > CLEARLY_ABOVE_RANDOM
    if name == "sb3_league":
        assert float(re.search(r"([\d.]+)% of 2000 games against its first", output)[1]) > 60


@pytest.mark.parametrize("framework", ["rllib", "torchrl", "tianshou"])
def test_its_pettingzoo_wrappers_give_each_seat_its_own_result(framework, tmp_path):
    run(python_with(framework), Path(__file__).with_name("wrappers.py"), framework, cwd=tmp_path)


def test_pgxs_own_checks_and_wrapper_take_our_games(tmp_path):
    run(python_with("jax"), Path(__file__).with_name("pgx_checks.py"), cwd=tmp_path)


def test_minaris_collector_keeps_the_infos(tmp_path):
    script = Path(__file__).with_name("collector.py")
    run(python_with("minari"), script, cwd=tmp_path, MINARI_DATASETS_PATH=str(tmp_path))


def test_torchrl_loads_an_export(tmp_path):
    script = Path(__file__).with_name("offline_torchrl.py")
    run(python_with("torchrl"), script, cwd=tmp_path, MINARI_DATASETS_PATH=str(tmp_path / "data"))


def test_openspiels_deep_cfr_halves_the_nash_conv_of_uniform_play(tmp_path, capsys):
    output = run(python_with("deep_cfr"), Path(__file__).with_name("deep_cfr.py"), cwd=tmp_path)
    with capsys.disabled():
        print(f"\n{output}")


def test_openspiels_cfr_plus_nearly_solves_the_smallest_game(tmp_path, capsys):
    output = run(python_with("openspiel"), ROOT / "examples" / "openspiel_cfr.py", cwd=tmp_path)
    theirs = re.findall(r"round \d+: NashConv ([\d.]+)", output)[-1]
    with capsys.disabled():
        print(f"\nopenspiel_cfr reaches a NashConv of {theirs}")
    assert float(theirs) < 0.01 and f"NashConv of Tabular is {theirs}" in output


def test_openspiels_ismcts_beats_random_in_reunion(tmp_path, capsys):
    output = run(python_with("openspiel"), ROOT / "examples" / "openspiel_ismcts.py", cwd=tmp_path)
    found = re.search(r"wins ([\d.]+)% of (\d+) games against random", output)
    games = int(found[2])
    low, high = binomtest(round(float(found[1]) / 100 * games), games).proportion_ci()
    with capsys.disabled():
        print(f"\nopenspiel_ismcts {found[0]} ({low:.1%} to {high:.1%})")
    assert low > 0.5
