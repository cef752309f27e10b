"""One training recipe run with several seeds, and then rated as one method."""

import tempfile
from collections.abc import Mapping, Sequence
from concurrent.futures import as_completed
from pathlib import Path
from typing import TYPE_CHECKING, Any

from addams_agents.arena.plan import MAX_GAMES
from addams_agents.arena.runner import OnProgress
from addams_agents.arena.tournament import MIN_DEALS, refuse_too_large, tournament
from addams_agents.policies.loader import load_policy
from addams_agents.training.config import SELF_PLAY, Config
from addams_agents.training.run import refuse_used
from addams_env import AddamsError
from addams_env.checks import whole_number
from addams_env.engine.seeds import MAX_SEED
from addams_env.extras import import_extra
from addams_env.files import PathLike, atomic_write

if TYPE_CHECKING:
    from addams_agents.arena.standings import Standings

METHOD = "trained"
MAX_SEEDS = 1000
_RECIPE = "sweep.json"
_TRAINER = "addams_agents.training.trainer"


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
    import_extra(_TRAINER, "train")
    import_extra("addams_agents.arena.outputs", "arena")
    seeds = whole_number("seeds", seeds, 1, min(MAX_SEEDS, MAX_SEED - config.seed + 1))
    game, rivals = config.build_game(), list(against) or [config.evaluation_opponent]
    # Whatever could fail after the training is checked before it.
    if games is not None:
        whole_number("games", games, MIN_DEALS * game.players, MAX_GAMES)
    refuse_too_large(game, [seeds, *(1 for _ in set(rivals))])
    for name in {*rivals, config.evaluation_opponent} | ({config.opponents} - {SELF_PLAY}):
        load_policy(name, game)
    if METHOD in rivals:
        raise AddamsError(f"{METHOD} is the sweep's own name; call that run ./{METHOD}")
    _claim(Path(out), config)
    runs = {
        Path(out, f"seed-{seed}"): config.model_copy(update={"seed": seed})
        for seed in range(config.seed, config.seed + seeds)
    }
    _train_all(runs, ray, progress)
    field: dict[str, Any] = {METHOD: list(runs), **{name: name for name in rivals}}
    return tournament(game, field, out=results_folder(out, seeds), games=games, ray=ray)


def results_folder(out: PathLike, seeds: int) -> Path:
    return Path(out, f"results-{seeds}-seeds")


def _claim(folder: Path, config: Config) -> None:
    """A folder holds runs of one recipe. Until the first has begun, that can still be mended."""
    path = folder / _RECIPE
    if not path.exists():
        refuse_used(folder)
    if not any(folder.glob("seed-*")):
        with atomic_write(path, replace=True) as scratch:
            scratch.write_text(config.model_dump_json(indent=2) + "\n", encoding="utf-8")
    try:
        is_same = Config.model_validate_json(path.read_bytes()) == config
    except ValueError:
        raise AddamsError(f"{path} is damaged") from None
    if not is_same:
        raise AddamsError(f"{folder} holds a sweep of other settings; choose another folder")


def _train_all(runs: Mapping[Path, Config], ray: str | None, progress: OnProgress | None) -> None:
    """A run that was begun in its folder goes on there, even with `ray`."""
    trainer = import_extra(_TRAINER, "train")
    report = progress or (lambda done, total: None)
    remote = {folder: c for folder, c in runs.items() if ray and not folder.exists()}
    local = {folder: c for folder, c in runs.items() if folder not in remote}
    for done, (folder, config) in enumerate(local.items()):
        report(done, len(runs))
        if (folder / "run.json").exists():
            trainer.resume(folder)
        else:
            trainer.train(config, folder)
    if not remote:
        return
    cluster = import_extra("addams_agents.arena.cluster", "ray")
    any_run = next(iter(remote.values()))
    with cluster.connect(ray, any_run.threads, int(any_run.device.startswith("cuda"))) as submit:
        training = {submit(_train_elsewhere, config): folder for folder, config in remote.items()}
        report(len(local), len(runs))
        for done, future in enumerate(as_completed(training), len(local) + 1):
            _save_folder(training.pop(future), future.result())
            report(done, len(runs))


def _train_elsewhere(config: Config) -> dict[str, bytes]:
    """The run folder's files, since a worker needn't share a disk with us."""
    trainer = import_extra(_TRAINER, "train")
    with tempfile.TemporaryDirectory() as scratch:
        folder = trainer.train(config, Path(scratch, "run")).folder
        files = (path for path in folder.rglob("*") if path.is_file())
        return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def _save_folder(folder: Path, files: Mapping[str, bytes]) -> None:
    """It appears whole, or not at all."""
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder.parent) as scratch:
        for name, content in files.items():
            with atomic_write(Path(scratch, "run", name)) as file:
                file.write_bytes(content)
        Path(scratch, "run").rename(folder)
