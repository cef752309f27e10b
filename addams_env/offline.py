"""Records as a Minari dataset, for offline learning. Needs the `minari` extra."""

import dataclasses
import errno
import importlib.metadata
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from addams_env.checks import one_of, quoted
from addams_env.engine.contract import WAIT
from addams_env.errors import AddamsError
from addams_env.extras import import_extra
from addams_env.files import refuse_existing, writing
from addams_env.game import Game
from addams_env.records import Record, common_game, replay

_SPARE_BYTES = 2**26  # for all that HDF5 holds back until it closes its file


def export_minari(records: Iterable[Record], dataset_id: str, *, policy: str | None = None) -> Path:
    """Write a dataset where `minari.load_dataset(dataset_id)` finds it, and return its folder.

    Each seat gives one episode a game. `policy` keeps only that one's seats.
    """
    minari = import_extra("minari", "minari")
    import_extra("h5py", "minari")
    from minari.data_collector import EpisodeBuffer
    from minari.dataset.minari_dataset import parse_dataset_id
    from minari.dataset.minari_storage import MinariStorage
    from minari.namespace import create_namespace, list_local_namespaces
    from minari.storage import get_dataset_path

    records = list(records)
    game = common_game(records)
    names = sorted({name for record in records for name in record.policies})
    kept = names if policy is None else [_full_name(policy, names)]
    try:
        namespace = parse_dataset_id(dataset_id)[0]
    except (ValueError, TypeError):  # TypeError is Minari's answer to a missing version
        form = "[NAMESPACE/]NAME-vN, such as addams/heuristic-v0"
        raise AddamsError(f"a dataset's id must be {form}, not {quoted(dataset_id)}") from None
    folder = get_dataset_path(dataset_id)
    refuse_existing(folder)

    # Minari's own create_dataset_from_buffers leaves half a dataset behind if it is interrupted.
    with (
        writing(folder),
        tempfile.TemporaryDirectory(prefix=".partial-", dir=get_dataset_path()) as scratch,
    ):
        draft = Path(scratch, "dataset")
        draft.mkdir()
        storage = MinariStorage.new(draft / "data", env_spec=_env_spec(game), data_format="hdf5")
        storage.update_metadata(
            {
                "dataset_id": dataset_id,
                "minari_version": minari.__version__,
                "algorithm_name": ", ".join(kept),
                "description": f"{game!r}: one episode for each seat of each game.",
                "requirements": [f"addams-env>={importlib.metadata.version('addams-env')}"],
            }
        )
        episodes = (episode for record in records for episode in _episodes(record, kept))
        storage.update_episodes(EpisodeBuffer(**each) for each in _while_room(episodes, draft))
        if not storage.total_episodes:
            raise AddamsError("those seats made no decision in these records")
        if namespace is not None and namespace not in list_local_namespaces():
            create_namespace(namespace)
        draft.rename(folder)
    return folder


def _while_room(episodes: Iterable[dict[str, Any]], folder: Path) -> Iterator[dict[str, Any]]:
    """HDF5 crashes the process when a write fails, so stop before the disk is full."""
    for episode in episodes:
        if shutil.disk_usage(folder).free < _SPARE_BYTES + 2 * episode["observations"].nbytes:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        yield episode


def _full_name(policy: str, names: list[str]) -> str:
    """`heuristic` stands for `heuristic-v1`, unless the records hold several versions."""
    versions = [name for name in names if re.sub(r"-v\d+$", "", name) == policy]
    return versions[0] if len(versions) == 1 else one_of("policy", policy, names)


def _env_spec(game: Game) -> gymnasium.envs.registration.EnvSpec:
    spec = gymnasium.spec(f"addams/{game.name}-v{game.version}")
    return dataclasses.replace(spec, kwargs={**spec.kwargs, **game.json_options(), "dtype": "int8"})


def _episodes(record: Record, policies: list[str]) -> Iterator[dict[str, Any]]:
    """Each seat's decisions, and then its own last view of the game."""
    seats = [seat for seat, name in enumerate(record.policies) if name in policies]
    views: dict[int, list[tuple[np.ndarray, np.ndarray]]] = {seat: [] for seat in seats}
    actions: dict[int, list[int]] = {seat: [] for seat in seats}
    for step, table in enumerate(replay(record)):
        if step < len(record.actions) and table.player in views:
            views[table.player].append(table.observe(table.player))
            actions[table.player].append(record.actions[step])
    for seat in seats:
        if not actions[seat]:
            if table.is_playing:  # abandoned, so there is no result to deliver either
                continue
            views[seat], actions[seat] = [table.observe(seat)], [WAIT]
        observations, masks = map(np.stack, zip(*views[seat], table.observe(seat), strict=True))
        is_last = np.arange(len(actions[seat])) == len(actions[seat]) - 1
        yield {
            "seed": record.seed,
            "options": {"seat": seat, "policy": record.policies[seat]},
            "observations": observations,
            "actions": np.array(actions[seat]),
            "rewards": np.where(is_last, table.rewards()[seat], 0.0),
            "terminations": is_last & table.terminated,
            "truncations": is_last & (not table.terminated),
            "infos": {"action_mask": masks},
        }
