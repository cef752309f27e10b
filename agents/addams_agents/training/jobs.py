"""Jobs side by side, here or on Ray. Each has its own folder and process, so it fails alone."""

import _thread
import os
import pickle
import subprocess
import sys
import tempfile
import threading
import time
import traceback
import types
from collections.abc import Callable, Generator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import NamedTuple

import click
import cloudpickle

from addams_agents.training.interrupts import deferred_interrupt
from addams_env import AddamsError, Game
from addams_env.runtime.threads import checked_threads
from addams_env.support.extras import import_extra
from addams_env.support.files import atomic_folder, write_file

LOG = "log.txt"  # all that a job prints
_CORE_LIMITS = "OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "LOKY_MAX_CPU_COUNT"
_SECONDS_TO_SAVE = 30

Files = dict[str, bytes]  # by their paths within a folder
Jobs = Mapping[Path, Callable[[Path], object]]  # each function works in its folder
Endings = Generator[tuple[Path, str], None, None]  # a job's folder, and why it failed or else ""


class Needs(NamedTuple):
    """What each job needs."""

    names: Sequence[str]  # that it may load, as policies or as code
    cores: int = 1
    gpus: int = 0


def run_here(jobs: Jobs, needs: Needs, threads: int | None = None) -> Endings:
    """The jobs share `threads` cores. Ctrl-C is raised once those at work have saved.

    A second Ctrl-C, or closing this generator, tells them to stop.
    """
    pool = ThreadPoolExecutor(max(checked_threads(threads) // needs.cores, 1))
    their_end, our_end = os.pipe()
    with os.fdopen(their_end), deferred_interrupt() as interrupt, pool:

        def run(job: bytes, folder: Path) -> str:
            return "" if interrupt.is_set() else _run(job, folder, needs.cores, their_end)

        try:
            running = {pool.submit(run, _pack(job, needs), f): f for f, job in jobs.items()}
            for future in as_completed(running):
                if not interrupt.is_set():
                    yield running[future], future.result()
            if interrupt.is_set():
                raise KeyboardInterrupt
        finally:
            interrupt.set()  # so that no more begin
            os.close(our_end)


def run_on_ray(jobs: Jobs, needs: Needs, address: str, game: Game) -> Endings:
    """Each folder goes to a worker, which finds `game` registered, and comes back."""
    cluster = import_extra("addams_agents.arena.cluster", "ray")
    with cluster.connect(address, game, *needs) as submit:
        running = {
            submit(_run_elsewhere, _pack(job, needs), read_files(folder), needs.cores): folder
            for folder, job in jobs.items()
        }
        for future in as_completed(running):
            folder, (files, cause) = running.pop(future), future.result()
            for name, content in files.items():
                write_file(folder / name, content, replace=True)
            yield folder, cause


def read_files(folder: Path) -> Files:
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def write_folder(folder: Path, files: Files) -> None:
    with atomic_folder(folder) as draft:
        for name, content in files.items():
            write_file(draft / name, content)


def _pack(job: Callable[[Path], object], needs: Needs) -> bytes:
    """With what it names in a script or a notebook, which no other process can import."""
    prefix, script = "__main__:", vars(sys.modules["__main__"])
    names = (n.removeprefix(prefix).partition(".")[0] for n in needs.names if n.startswith(prefix))
    return cloudpickle.dumps((job, {name: script[name] for name in names}))


def _run_elsewhere(job: bytes, files: Files, cores: int) -> tuple[Files, str]:
    """A worker needn't share a disk with us."""
    with tempfile.TemporaryDirectory() as scratch:
        write_folder(folder := Path(scratch, "job"), files)
        cause = _run(job, folder, cores, subprocess.PIPE)
        return read_files(folder), cause


def _run(job: bytes, folder: Path, cores: int, pipe: int) -> str:
    """A new interpreter, so that no job depends on what ran before it. It stops if `pipe` ends."""
    search_path = os.pathsep.join(map(str, sys.path))
    env = os.environ | dict.fromkeys(_CORE_LIMITS, str(cores)) | {"PYTHONPATH": search_path}
    with tempfile.TemporaryDirectory() as scratch, (folder / LOG).open("ab") as log:
        sent, verdict = Path(scratch, "job"), Path(scratch, "verdict")
        sent.write_bytes(job)
        command = sys.executable, "-P", "-u", "-m", __name__, sent, folder.absolute(), verdict
        with subprocess.Popen(command, env=env, stdin=pipe, stdout=log, stderr=log) as process:
            code = process.wait()
        if verdict.exists():
            return verdict.read_text(encoding="utf-8")
        return f"its process died, with exit code {code}"


# The rest runs in a job's process.


def _work(sent: Path, folder: Path, verdict: Path) -> None:
    threading.Thread(target=_stop_with_parent, args=[os.dup(0)], daemon=True).start()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # so that a job that asks for input fails
    cause = ""
    try:
        job, from_script = pickle.loads(sent.read_bytes())
        script = sys.modules["__main__"] = types.ModuleType("__main__")
        vars(script).update(from_script)
        job(folder)
    except BaseException as error:  # the user's own code may raise anything, or exit
        traceback.print_exc()
        cause = str(error) if isinstance(error, AddamsError) else f"{type(error).__name__}: {error}"
    verdict.write_text(" ".join(click.unstyle(cause).split()), encoding="utf-8", errors="replace")


def _stop_with_parent(pipe: int) -> None:
    """The parent writes nothing, so this read returns only when it has gone or given up."""
    os.read(pipe, 1)
    _thread.interrupt_main()
    time.sleep(_SECONDS_TO_SAVE)
    os._exit(1)


if __name__ == "__main__":
    _work(*map(Path, sys.argv[1:]))
