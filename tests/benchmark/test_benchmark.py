"""`addams benchmark`: what may enter, what it measures, and what it writes."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path

import filelock
import pytest
from click.testing import CliRunner
from markdown_it import MarkdownIt

import addams_env
from addams_agents import evaluate, exploit_exactly, load_policy, run_benchmark, solve
from addams_agents.benchmark import report
from addams_agents.benchmark.measuring import measure_trainer
from addams_agents.benchmark.records import Outcome, Record, references
from addams_agents.benchmark.results import Results
from addams_agents.cli import main
from addams_agents.games.suite import SUITE
from addams_env import AddamsError, catalog
from addams_env.runtime.threads import checked_threads

ROOT, FIVE = Path(__file__).parents[2], SUITE["five"]
OWN = "--trainer benchmark_trainers:train"


@pytest.fixture
def benchmark(tmp_path, monkeypatch):
    shutil.copy(Path(__file__).with_name("benchmark_trainers.py"), tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "benchmark_trainers", raising=False)
    return lambda words: CliRunner().invoke(main, f"benchmark {words}")


def shorten(monkeypatch, name, **changes):
    monkeypatch.setitem(SUITE, name, SUITE[name]._replace(**changes))


def record_of(values, name="mine", seeds=None, **more):
    runs = {
        task: {s: Outcome(curve=[(9, 0.5), (99, v)], against={}) for s, v in enumerate(each)}
        for task, each in values.items()
    }
    seeds = seeds or max(map(len, values.values()))
    about = {"about": name, "command": name, "versions": {}, "is_trained": True, "errors": {}}
    return Record(name=name, seeds=seeds, runs=runs, **about | more)


def test_a_crash_loses_no_other_result_and_a_rerun_does_only_what_is_missing(benchmark):
    words = f"{OWN} --task five --task trio --seeds 1 --out out --json"
    Path("crash-trio").touch()
    first = benchmark(words)
    assert first.exit_code == 1 and "trio, seed 0: its process died" in first.stderr
    partial = json.loads(first.stdout)
    assert partial["summary"] is None and partial["tasks"]["trio"]["value"] is None
    assert "There is no IQM" in Path("out/table.tex").read_text()
    assert "champion" in partial["references"]
    assert "champion-v1" not in partial["references"]  # it has no result in these tasks
    curve = partial["tasks"]["five"]["runs"][0]["curve"]
    assert [steps for steps, _ in curve] == [FIVE.steps * fifth // 5 for fifth in range(1, 6)]

    Path("crash-trio").unlink()
    whole = json.loads(benchmark(" ".join(shlex.split(partial["command"])[2:]) + " --json").stdout)
    assert whole == json.loads(Path("out/results.json").read_text())
    assert sorted(Path("calls").read_text().splitlines()) == ["five 0", "trio 0", "trio 0"]
    assert whole["tasks"]["five"] == partial["tasks"]["five"]
    both = [task["normalised"] for task in whole["tasks"].values()]
    assert whole["summary"]["iqm"] == pytest.approx(sum(both) / 2)

    assert "holds the benchmark of --trainer" in benchmark("--policy random --out out").stderr
    with Path("benchmark_trainers.py").open("a") as module:
        module.write("# edited")
    assert "has changed since" in benchmark(words).stderr


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("", "exactly one of"),
        (f"{OWN} --policy random", "exactly one of"),
        (f"{OWN} --task fife", "Did you mean 'five'"),
        (f"{OWN} --seeds 0", "seeds must"),
        ("--trainer mine.py", "MODULE:ATTRIBUTE"),
        ("--trainer benchmark_trainers:trian", "cannot load trainer"),
        ("--trainer os:sep", "must be a function"),
        ("--policy champion-v1 --task five --task hand", "it fits, add --task hand"),
        ("--config compact.toml --task five", "change the game of the task five"),
    ],
)
def test_a_mistake_is_found_before_anything_runs(benchmark, words, cause):
    Path("compact.toml").write_text('format = 2\noptions.observation = "compact"')
    assert cause in benchmark(f"{words} --out out").stderr
    assert not Path("out").exists()


def test_a_folder_that_holds_other_things_is_left_alone(benchmark):
    assert "already exists" in benchmark(f"{OWN} --out .").stderr
    Path("entry.txt").write_text("my notes")
    assert "already exists" in benchmark(f"{OWN} --out .").stderr
    assert Path("entry.txt").read_text() == "my notes"


def test_a_second_benchmark_leaves_the_folder_of_a_running_one_alone(benchmark):
    (log := Path("out/five/seed-0/log.txt")).parent.mkdir(parents=True)
    log.write_text("at work")
    Path("out/entry.txt").write_text(claim := "--policy heuristic on suite v1")
    with filelock.FileLock("out/.lock"):
        assert "another benchmark is running" in benchmark(f"{OWN} --task five --out out").stderr
    assert (log.read_text(), Path("out/entry.txt").read_text()) == ("at work", claim)


@pytest.mark.slow
def test_a_trainer_that_is_edited_meanwhile_gives_no_result(benchmark):
    Path("edited.py").write_text(
        "def train(game, steps, seed):\n"
        "    with open(__file__, 'a') as own: own.write('# edited')\n"
        "    return 'random'\n"
    )
    failed = benchmark("--trainer edited:train --task five --seeds 2 --threads 1 --out out")
    assert "seed 1: edited:train was changed while" in failed.stderr
    assert "(1 of 2 seeds)" in failed.stdout


@pytest.mark.slow
@pytest.mark.skipif(checked_threads(None) < 2, reason="two runs must work at once")
def test_an_error_here_stops_the_runs_and_a_stopped_run_never_counts(benchmark, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path, Path("no text")])
    settings = {"trainer": "benchmark_trainers:patient", "tasks": ["five"], "seeds": 2}
    with pytest.raises(ZeroDivisionError):
        run_benchmark("out", progress=lambda *_: 1 / 0, **settings)
    assert "KeyboardInterrupt" in Path("out/five/seed-1/log.txt").read_text()
    assert list(Path("out").glob("*/*/result.json")) == [Path("out/five/seed-0/result.json")]


def test_a_trainer_may_return_a_policy_a_name_a_path_or_a_function(tmp_path):
    solve("five").policy.save(path := tmp_path / "solved.safetensors")

    def first_legal(observations, masks, rng):
        return masks.argmax(axis=1)

    given = addams_env.random_policy, "random", path, first_legal
    outcomes = [measure_trainer(lambda *_, made=made: made, FIVE, 0) for made in given]
    expected = [2 / 3, 2 / 3, 0, exploit_exactly("five", first_legal).nash_conv]
    assert [outcome.value for outcome in outcomes] == pytest.approx(expected, abs=1e-6)
    assert [bool(outcome.samples) for outcome in outcomes] == [False, False, False, True]


def test_the_last_policy_within_the_budget_counts():
    best, task = solve("five").policy, FIVE._replace(steps=100)

    def curve(*pairs):
        found = measure_trainer(lambda *_: iter(pairs), task, 0).curve
        return [(steps, round(value, 3)) for steps, value in found]

    assert curve((5, best), (20, best), (21, best), (30, "random")) == [(20, 0), (30, 0.667)]
    assert curve((50, best), (101, "random"), (150, best)) == [(50, 0), (101, 0.667)]


@pytest.mark.parametrize(
    ("made", "cause"),
    [
        (None, "gave None"),
        ([], "yielded no policy"),
        (["random"], r"yield \(steps, policy\)"),
        ([("random", 5)], "steps so far"),
        ([(9, "random"), (8, "random")], "steps so far"),
    ],
)
def test_a_trainer_that_gives_no_policy_is_told_so(made, cause):
    with pytest.raises(AddamsError, match=cause):
        measure_trainer(lambda *_: None if made is None else iter(made), FIVE, 0)


@pytest.mark.slow
def test_the_trainer_never_gets_the_test_boards():
    task, met = SUITE["unseen_boards"]._replace(games=40, panel=("random-v1",)), []
    outcome = measure_trainer(lambda game, *_: met.append(game) or "random", task, 3)
    unseen = addams_env.game("unseen_boards", edition="test-v1")
    assert not {board.digest for board in met[0].boards} & {board.digest for board in unseen.boards}
    assert outcome.value == evaluate(unseen, "random", games=40, seed=10**9 + 3).score


def test_the_anchors_are_the_results_of_the_shipped_policies():
    assert list(SUITE) == list(catalog.PRESETS)
    shipped = {record.name: record for record in references()}
    for name, task in SUITE.items():
        assert task.game() == addams_env.game(name)
        assert shipped["random-v1"].values(name) == pytest.approx([task.zero], abs=5e-5)
        best = shipped["champion"].values(name) if task.panel else [0]
        assert best == pytest.approx([task.one], abs=5e-5)
        for record in (each for each in shipped.values() if each.is_trained):
            assert all(run.curve[-1][0] >= task.steps for run in record.runs[name].values())


def test_each_trained_reference_has_every_task_and_seed():
    trained = (record for record in references() if record.is_trained)
    seeds = {record.name: record.normalised(list(SUITE)).shape[1] for record in trained}
    assert seeds == {"default": 5, "plain-ppo": 3, "maskable-ppo": 3}


def test_a_summary_never_leaves_a_run_out():
    ours = record_of({"five": [0.1, 0.2, 0.3], "trio": [0.01, 0.02, 0.03]})
    fewer = record_of({"five": [0.25]}, "fewer tasks")
    whole = record_of({"five": [0.25], "trio": [0.1], "seven": [0.0]}, "whole")
    data = Results(ours, [fewer, whole]).to_dict()
    assert data["tasks"]["five"]["value"] == pytest.approx(0.2)
    assert data["summary"]["low"] < data["summary"]["iqm"] < data["summary"]["high"]
    assert "tasks: five, trio" in data["notes"][0] and "at least 5 seeds" in data["notes"][1]
    fewer, whole = data["references"].values()
    assert fewer["summary"] is None and fewer["probability_of_improvement"] is None
    assert whole["summary"]["tasks"] == ["five", "trio"] and whole["seeds"] == 1
    assert whole["probability_of_improvement"] == pytest.approx((2 / 3 + 1) / 2)

    broken = Results(record_of({"five": [0.1]}, seeds=2, errors={"five": {1: "no luck"}}), [])
    assert broken.to_dict()["summary"] is None and "(1 of 2 seeds)" in str(broken)


def test_a_users_text_stays_text_and_the_page_needs_no_other_file(tmp_path):
    name = r"<script>a|b</script> $x^2$ _50%_ \input & [l](u) __main__:train"
    record = record_of({"five": [0.1]}, name, 2, errors={"five": {1: name}})
    report.write(tmp_path, Results(record, references()))
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<script" not in page and "&lt;script&gt;a|b" in page
    assert re.findall(r'(?:src|href)="(.{5})', page) == ["data:"]
    table = (tmp_path / "table.md").read_text(encoding="utf-8")
    shown = MarkdownIt().enable("table").render(table)
    assert (
        f"<th>{name.replace('&', '&amp;').replace('<', '&lt;').replace('>', '&gt;')}</th>" in shown
    )
    latex = (tmp_path / "table.tex").read_text(encoding="utf-8")
    assert r"\$x\textasciicircum{}2\$ \_50\%\_ \textbackslash{}input \& [l](u)" in latex


@pytest.mark.slow
def test_a_killed_benchmark_goes_on_to_the_same_figures(benchmark):
    words = f"{OWN} --task five --seeds 2 --threads 1 --json --out"
    Path("wait-1").touch()
    command = [sys.executable, "-m", "addams_agents.cli", "benchmark", *words.split(), "killed"]
    with subprocess.Popen(command, env=os.environ | {"PYTHONUNBUFFERED": "1"}) as process:
        while not (Path("calls").exists() and "five 1" in Path("calls").read_text()):
            assert process.poll() is None
            time.sleep(0.1)
        process.kill()
    deadline = time.monotonic() + 60
    while "KeyboardInterrupt" not in Path("killed/five/seed-1/log.txt").read_text():
        assert time.monotonic() < deadline, "the run outlived the benchmark"
        time.sleep(0.1)
    Path("wait-1").unlink()
    resumed = json.loads(benchmark(f"{words} killed").stdout)
    assert Path("calls").read_text().splitlines() == ["five 0", "five 1", "five 1"]
    again = json.loads(benchmark(f"{words} again --threads 2").stdout)
    assert resumed | {"command": ""} == again | {"command": ""}
    assert len({run["value"] for run in again["tasks"]["five"]["runs"]}) == 2


@pytest.mark.slow
def test_an_exception_is_reported_on_one_line_with_its_log(benchmark):
    Path("raise-five").touch()
    failed = benchmark(f"{OWN} --task five --seeds 1 --out out")
    assert "RuntimeError: <b>out of luck</b> (see out/five/seed-0/log.txt)" in failed.stderr
    assert "Traceback" in Path("out/five/seed-0/log.txt").read_text()


@pytest.mark.slow
def test_a_trainer_may_be_defined_in_the_script_itself(tmp_path):
    script = (
        "from addams_agents import run_benchmark\n"
        "def train(game, steps, seed): return 'random'\n"
        "print(run_benchmark('out', trainer='__main__:train', tasks=['five'], seeds=1))"
    )
    assert b"0.667" in subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path)


@pytest.mark.slow
def test_a_saved_policy_gets_the_figure_of_the_arena(tmp_path, monkeypatch):
    shorten(monkeypatch, "pickup", games=20)
    load_policy("champion-v1", "pickup").save(path := tmp_path / "mine.safetensors")
    found = run_benchmark(tmp_path / "out", policy=path, tasks=["pickup"]).to_dict()["tasks"]
    scores = [
        evaluate("pickup", path, n, games=20, seed=10**9).score for n in SUITE["pickup"].panel
    ]
    assert found["pickup"]["value"] == pytest.approx(sum(scores) / 3)


@pytest.mark.slow
@pytest.mark.parametrize(
    "entry",
    [{"config": ROOT / "configs/benchmark/default.toml"}, {"trainer": "benchmark_sb3:train"}],
    ids=["recipe", "sb3"],
)
def test_a_real_trainer_learns_and_repeats_itself(entry, tmp_path, monkeypatch):
    assert len((ROOT / "examples/benchmark_sb3.py").read_text().splitlines()) < 40
    monkeypatch.syspath_prepend(ROOT / "examples")
    shorten(monkeypatch, "five", steps=330_000)
    first, second = (
        run_benchmark(tmp_path / out, tasks=["five"], seeds=1, **entry).to_dict()["tasks"]["five"]
        for out in "ab"
    )
    assert first == second
    assert len(first["runs"][0]["curve"]) == 5 and first["value"] < FIVE.zero - 0.05


def test_the_report_says_when_a_trainer_stopped_early():
    notes = Results(record_of({"five": [0.3]}), []).notes()
    assert "five: the trainer took 99 steps of a budget of 8,000,000." in notes
