"""One training recipe run with several seeds, and then rated as one method."""

import contextlib
import functools
import json
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import addams_env
from addams_agents.arena.plan import MAX_GAMES
from addams_agents.arena.runner import OnProgress
from addams_agents.arena.tournament import MIN_DEALS, refuse_too_large, tournament
from addams_agents.policies.loader import load_policy
from addams_agents.training.description import read_description
from addams_agents.training.jobs import (
    LOG,
    Files,
    Needs,
    read_files,
    run_here,
    run_on_ray,
    write_folder,
)
from addams_agents.training.run import OPPONENTS, Run, keep_opponents, keep_start, refuse_used
from addams_agents.training.schema import Config
from addams_agents.training.upgrade import stored_config
from addams_env import AddamsError, Game
from addams_env.engine.seeds import MAX_SEED
from addams_env.support.checks import whole_number
from addams_env.support.extras import import_extra
from addams_env.support.files import PathLike, require_writable, write_file

if TYPE_CHECKING:
    from addams_agents.arena.standings import Standings

METHOD = "trained"
MAX_SEEDS = 1000
_RECIPE = "sweep.json"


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
    for folder, seed in folders.items():
        if not folder.exists():
            write_folder(folder, _files_to_start(folder, config, seed))
    jobs, needs = dict.fromkeys(folders, functools.partial(_resume, type(game))), needs_of(config)
    endings = run_on_ray(jobs, needs, ray, game) if ray else run_here(jobs, needs)
    failures = []
    with contextlib.closing(endings):
        for done, (folder, cause) in enumerate(endings, 1):
            if cause:
                failures.append(f"{cause} (see {folder / LOG})")
            if progress:
                progress(done, seeds)
    if failures:
        raise AddamsError(min(failures))
    policies: dict[str, Any] = {METHOD: list(folders), **{n: kept.get(n, n) for n in rivals}}
    return tournament(game, policies, out=results_folder(out, seeds), games=games, ray=ray)


def needs_of(config: Config) -> Needs:
    names = [*config.roles, config.learner, config.network.architecture, config.shaping or ""]
    return Needs(names, config.threads or 1, int(config.device.startswith("cuda")))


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
        if read_files(folder.parent / OPPONENTS).items() - read_files(folder / OPPONENTS).items():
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
        kept = {f"{OPPONENTS}/{n}": c for n, c in read_files(folder.parent / OPPONENTS).items()}
        return read_files(Path(scratch)) | kept


def _resume(kind: type[Game], folder: Path) -> None:
    addams_env.register_game(kind)  # a new process knows only the shipped games
    import_extra("addams_agents.training.trainer", "train").resume(folder)
