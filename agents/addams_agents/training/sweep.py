"""One training recipe run with several seeds, and then rated as one method."""

import contextlib
import functools
import itertools
import json
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import as_completed
from pathlib import Path
from typing import TYPE_CHECKING, Any

import joblib

import addams_env
from addams_agents.arena.plan import MAX_GAMES
from addams_agents.arena.runner import OnProgress
from addams_agents.arena.tournament import MIN_DEALS, refuse_too_large, tournament
from addams_agents.policies.loader import load_policy
from addams_agents.training.description import read_description
from addams_agents.training.interrupts import deferred_interrupt
from addams_agents.training.run import OPPONENTS, Run, keep_opponents, keep_start, refuse_used
from addams_agents.training.schema import Config
from addams_agents.training.upgrade import stored_config
from addams_env import AddamsError, Game
from addams_env.engine.seeds import MAX_SEED
from addams_env.runtime.threads import checked_threads
from addams_env.support.checks import whole_number
from addams_env.support.extras import import_extra
from addams_env.support.files import PathLike, require_writable, write_file, writing
from addams_env.support.scratch import scratch_folder

if TYPE_CHECKING:
    from addams_agents.arena.standings import Standings

METHOD = "trained"
MAX_SEEDS = 1000
_RECIPE = "sweep.json"
_TRAINER = "addams_agents.training.trainer"

Files = dict[str, bytes]  # by their paths within a folder


def sweep(
    config: Config,
    seeds: int,
    out: PathLike,
    *,
    against: Sequence[str] = (),
    games: int | None = None,
    ray: str | None = None,
    progress: OnProgress | None = None,
) -> "Standings":
    """Train with `seeds` seeds, from the config's upwards, then play them against `against`.

    By default that is the policy that training evaluates against. A rerun keeps finished runs.
    `progress` is told how many have finished.
    """
    require_writable(out)
    config = config.model_copy(update={"threads": config.threads or 1})
    building = import_extra("addams_agents.training.building", "train")
    import_extra("addams_agents.arena.outputs", "arena")
    seeds = whole_number("seeds", seeds, 1, min(MAX_SEEDS, MAX_SEED - config.seed + 1))
    game, rivals = config.build_game(), set(against) or {config.evaluation_opponent}
    # Whatever could fail after the training is checked before it.
    if games is not None:
        whole_number("games", games, MIN_DEALS * game.players, MAX_GAMES)
    refuse_too_large(game, [seeds, *(1 for _ in rivals)])
    for name in against:
        load_policy(name, game)
    if METHOD in rivals:
        raise AddamsError(f"{METHOD} is the sweep's own name; call that run ./{METHOD}")
    if not any(Path(out).glob("seed-*")):
        building.require_trainable(config.model_copy(update={"device": "cpu"}))
    if not ray:
        import_extra("addams_agents.training.hardware", "train").checked_device(config.device)
    _claim(Path(out), config)
    kept = keep_opponents(out, config)  # so that every seed meets the same ones
    keep_start(out, config)
    folders = {Path(out, f"seed-{s}"): s for s in range(config.seed, config.seed + seeds)}
    _require_same_recipe(config, folders)
    finishing = _train_on_ray(ray, config, folders) if ray else _train_here(config, folders)
    for done, _ in enumerate(finishing, 1):
        if progress:
            progress(done, seeds)
    policies: dict[str, Any] = {METHOD: list(folders), **{n: kept.get(n, n) for n in rivals}}
    return tournament(game, policies, out=results_folder(out, seeds), games=games, ray=ray)


def results_folder(out: PathLike, seeds: int) -> Path:
    return Path(out, f"results-{seeds}-seeds")


def _claim(folder: Path, config: Config) -> None:
    """A folder holds runs of one recipe. Until the first has begun, that can still be changed."""
    path = folder / _RECIPE
    if not path.exists():
        refuse_used(folder)
    if not any(folder.glob("seed-*")):
        write_file(path, config.model_dump_json(indent=2) + "\n", replace=True)
        shutil.rmtree(folder / OPPONENTS, ignore_errors=True)
    try:
        stored = stored_config(json.loads(path.read_bytes()), path)
    except (ValueError, KeyError, TypeError):
        raise AddamsError(f"{path} is damaged") from None
    if changed := _differences(config, stored):
        raise AddamsError(
            f"{folder} holds a sweep of other settings ({', '.join(changed)}); "
            f"give those in its {_RECIPE}, or choose another folder"
        )


def _require_same_recipe(config: Config, folders: Mapping[Path, int]) -> None:
    for folder in filter(Path.exists, folders):
        described = read_description(folder)
        changed = _differences(
            described.config, config.model_copy(update={"seed": folders[folder]})
        )
        if described.earlier:
            changed.append("its length was changed")
        if _read_files(folder.parent / OPPONENTS).items() - _read_files(folder / OPPONENTS).items():
            changed.append("its opponents' files")
        if changed:
            raise AddamsError(
                f"{folder} departs from the sweep's recipe ({', '.join(changed)}); "
                "move it away to train that seed again"
            )


def _differences(first: Config, second: Config) -> list[str]:
    settled = _settled(second)
    return [key for key, value in _settled(first).items() if value != settled[key]]


def _settled(config: Config) -> dict[str, Any]:
    """The settings that make two recipes differ."""
    evaluation = (pinned := config.pinned()).evaluation
    settled = evaluation.model_copy(update={"times": config.evaluation_times})
    return dict(pinned) | {"threads": None, "evaluation": settled}


def _files_to_start(folder: Path, config: Config, seed: int) -> Files:
    """A new run, with the sweep's copies of its opponents."""
    with tempfile.TemporaryDirectory() as scratch:
        Run.create(scratch, config.model_copy(update={"seed": seed}))
        kept = {f"{OPPONENTS}/{n}": c for n, c in _read_files(folder.parent / OPPONENTS).items()}
        return _read_files(Path(scratch)) | kept


def _train_here(config: Config, folders: Mapping[Path, int]) -> Iterator[None]:
    """Side by side, in a process each. Several cores speed one run up less than that."""
    for folder, seed in folders.items():
        if not folder.exists():
            _write_files(folder, _files_to_start(folder, config, seed))
    processes = min(checked_threads(None) // (config.threads or 1), len(folders))
    side_by_side = joblib.Parallel(
        max(processes, 1), return_as="generator_unordered", pre_dispatch="n_jobs", batch_size=1
    )
    job = functools.partial(joblib.delayed(_resume), type(config.build_game()), os.getpid())
    # joblib kills its workers at any error, so Ctrl-C must not become one until they have saved.
    with deferred_interrupt() as interrupt:
        waiting = itertools.takewhile(lambda _: not interrupt.is_set(), folders)
        for is_finished in side_by_side(job(folder.absolute()) for folder in waiting):
            if is_finished:
                yield
            else:
                interrupt.set()
    if interrupt.is_set():
        raise KeyboardInterrupt


def _resume(kind: type[Game], sweeper: int, folder: Path) -> bool:
    """Whether the run has finished. It stops at Ctrl-C, or once the process `sweeper` has gone."""
    addams_env.register_game(kind)  # a new process knows only the shipped games
    with contextlib.suppress(KeyboardInterrupt):
        going = import_extra(_TRAINER, "train").Updates(Run.open(folder))
        return all(sweeper in (os.getpid(), os.getppid()) for _ in going)
    return False


def _train_on_ray(address: str, config: Config, folders: Mapping[Path, int]) -> Iterator[None]:
    """A run that was begun in its folder goes on there."""
    begun = {folder: seed for folder, seed in folders.items() if folder.exists()}
    cluster = import_extra("addams_agents.arena.cluster", "ray")
    names = [*config.roles, config.learner, config.network.architecture, config.shaping or ""]
    gpus = int(config.device.startswith("cuda"))
    with cluster.connect(address, config.build_game(), names, config.threads or 1, gpus) as submit:
        training = {
            submit(_train_elsewhere, _files_to_start(folder, config, seed)): folder
            for folder, seed in folders.items()
            if folder not in begun
        }
        yield from _train_here(config, begun)
        for future in as_completed(training):
            _write_files(training.pop(future), future.result())
            yield


def _train_elsewhere(files: Files) -> Files:
    """A worker needn't share a disk with us."""
    with tempfile.TemporaryDirectory() as scratch:
        _write_files(folder := Path(scratch, "run"), files)
        import_extra(_TRAINER, "train").resume(folder)
        return _read_files(folder)


def _read_files(folder: Path) -> Files:
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def _write_files(folder: Path, files: Files) -> None:
    """The folder appears whole, or not at all."""
    partial = scratch_folder(folder.parent)
    with writing(folder), partial as scratch:
        for name, content in files.items():
            write_file(Path(scratch, "run", name), content)
        Path(scratch, "run").rename(folder)
