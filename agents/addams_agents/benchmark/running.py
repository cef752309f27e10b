"""Running every seed of every task, in a folder that a rerun goes on from."""

import contextlib
import functools
import importlib.metadata
import shlex
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from addams_agents.arena.runner import OnProgress
from addams_agents.benchmark import measuring
from addams_agents.benchmark.entries import Entry, FixedPolicy, OutsideTrainer, Recipe
from addams_agents.benchmark.measuring import RESULT
from addams_agents.benchmark.records import Outcome, Record, read, references
from addams_agents.benchmark.results import Results
from addams_agents.games.suite import SUITE, VERSION, Task
from addams_agents.training.jobs import LOG, run_here, run_on_ray, write_folder
from addams_agents.training.run import refuse_used
from addams_agents.training.sweep import MAX_SEEDS
from addams_env import AddamsError
from addams_env.runtime.threads import checked_threads
from addams_env.seating.policy import digest_of
from addams_env.support.checks import one_of, tidy_name, whole_number
from addams_env.support.extras import import_extra
from addams_env.support.files import PathLike, require_writable, write_file

DEFAULT_SEEDS = 5
_CLAIM = "entry.txt"
_LIBRARIES = "addams-env", "numpy", "numba", "scipy", "torch", "sb3-contrib", "jax", "open-spiel"


def run_benchmark(
    out: PathLike,
    *,
    policy: PathLike | None = None,
    config: PathLike | None = None,
    trainer: str | None = None,
    tasks: Sequence[str] = (),
    seeds: int | None = None,
    threads: int | None = None,
    ray: str | None = None,
    progress: OnProgress | None = None,
) -> Results:
    """Run the benchmark, and write its report in the folder `out`.

    Give one of a `policy`'s name, the path of a recipe as `config`, or a `trainer` as
    "module:attribute". That is a function `train(game, steps, seed)`, which returns a policy or
    yields `(steps, policy)` as it learns.

    By default it runs all the `tasks`, with five `seeds` for a trainer and one for a policy. Each
    run has its own process. They share `threads` cores, or the Ray cluster at the address `ray`.
    `progress` is told how many have ended. A run that fails is listed in the result's `errors`.
    Calling this again keeps the finished runs, and starts all others afresh.
    """
    given = {FixedPolicy: policy, Recipe: config, OutsideTrainer: trainer}
    entered = [(kind, name) for kind, name in given.items() if name is not None]
    if len(entered) != 1:
        raise AddamsError("give exactly one of policy, config and trainer")
    report = import_extra("addams_agents.benchmark.report", "arena")
    names = [
        one_of("task", tidy_name(n), SUITE) for n in ([tasks] if isinstance(tasks, str) else tasks)
    ]
    chosen = [task for task in SUITE.values() if task.name in (names or SUITE)]
    if seeds is None:
        seeds = DEFAULT_SEEDS if policy is None else 1
    seeds, threads = whole_number("seeds", seeds, 1, MAX_SEEDS), checked_threads(threads)
    entry = entered[0][0](entered[0][1], chosen)
    # The longest come first, so that the cores finish together.
    longest_first = sorted(chosen, key=lambda task: -task.steps)
    folders = {Path(out, t.name, f"seed-{s}"): (t, s) for s in range(seeds) for t in longest_first}
    causes = {}
    with _claimed(Path(out), entry):
        jobs = _prepare(entry, folders)
        if ray and jobs:
            endings = run_on_ray(jobs, entry.needs, ray, chosen[0].game())
        else:
            endings = run_here(jobs, entry.needs, threads)
        with contextlib.closing(endings):
            for done, (folder, cause) in enumerate(endings, len(folders) - len(jobs) + 1):
                causes[folder] = cause or "its process ended early"
                if progress:
                    progress(done, len(folders))

    runs: dict[str, dict[int, Outcome]] = {task.name: {} for task in chosen}
    errors: dict[str, dict[int, str]] = {}
    for folder, (task, seed) in folders.items():
        if (folder / RESULT).exists():
            runs[task.name][seed] = read(Outcome, folder / RESULT)
        else:
            errors.setdefault(task.name, {})[seed] = f"{causes[folder]} (see {folder / LOG})"
    flags = [word for task in chosen if len(chosen) < len(SUITE) for word in ("--task", task.name)]
    command = "addams", "benchmark", entry.flag, entry.name, *flags, "--seeds", seeds, "--out", out
    record = Record(
        name=entry.name,
        about=entry.about,
        is_trained=entry.is_trained,
        command=shlex.join(map(str, command)),
        versions=_versions(),
        seeds=seeds,
        runs=runs,
        errors=errors,
    )
    results = Results(record, [each for each in references() if each.runs.keys() & runs.keys()])
    report.write(Path(out), results)
    return results


@contextlib.contextmanager
def _claimed(out: Path, entry: Entry) -> Iterator[None]:
    """A folder holds the runs of one entry. Until one has finished, that can still be changed."""
    filelock = import_extra("filelock", "arena")
    path, claim = out / _CLAIM, f"{entry.flag} {entry.name} on suite {VERSION}"
    held = path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""
    if not (held.startswith("--") and " on suite " in held):  # a user's file may have that name
        refuse_used(out)
        write_file(path, claim)
    require_writable(out)
    try:
        with filelock.FileLock(out / ".lock", timeout=0):
            if not any(out.glob(f"*/*/{RESULT}")):
                write_file(path, claim, replace=True)
            elif held != claim:
                raise AddamsError(f"{out} holds the benchmark of {held}; choose another folder")
            yield
    except filelock.Timeout:
        raise AddamsError(f"another benchmark is running in {out}") from None


def _prepare(entry: Entry, folders: dict[Path, tuple[Task, int]]) -> dict[Path, functools.partial]:
    """The unfinished runs. Each starts afresh, so that a stop changes no figure."""
    tasks = {task.name: task for task, _ in folders.values()}
    digests = {name: digest_of(repr(entry.identity(task)).encode()) for name, task in tasks.items()}
    waiting = {}
    for folder, (task, seed) in folders.items():
        if not (folder / RESULT).exists():
            waiting[folder] = task, seed, digests[task.name]
        elif read(Outcome, folder / RESULT).digest != digests[task.name]:
            raise AddamsError(
                f"{entry.name} has changed since it made {folder}; choose another folder"
            )
    for folder, (task, seed, _) in waiting.items():
        if folder.exists():
            shutil.rmtree(folder)
        write_folder(folder, entry.files(task, seed))
    start = functools.partial(entry.start_unchanged, entry.code())
    return {f: functools.partial(measuring.run, start, *run) for f, run in waiting.items()}


def _versions() -> dict[str, str]:
    found = (each for name in _LIBRARIES for each in importlib.metadata.distributions(name=name))
    return {each.name: each.version for each in found}
