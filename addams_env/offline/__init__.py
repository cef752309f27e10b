"""Records as a Minari dataset, which needs the `minari` extra, or as graded `decisions`."""

import dataclasses
import importlib.metadata
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import gymnasium
import numpy as np

from addams_env.engine.contract import WAIT, losers_reward
from addams_env.errors import AddamsError
from addams_env.game import Game
from addams_env.records import Record, common_game, verified_groups
from addams_env.support.checks import one_of, quoted
from addams_env.support.extras import import_extra
from addams_env.support.files import refuse_existing, writing
from addams_env.support.scratch import scratch_folder

if TYPE_CHECKING:
    from addams_env.offline.episodes import Episode

_WAITS = np.array([WAIT])  # the actions of a seat that was never asked


def export_minari(records: Iterable[Record], dataset_id: str, *, policy: str | None = None) -> Path:
    """Write games as a Minari dataset, in which each seat of each game is one episode.

    Args:
        records: The games, which must all have the same options.
        dataset_id: The new dataset's id for `minari.load_dataset`, such as `"addams/mine-v0"`.
        policy: Keep only the seats that the policy with this name played.

    Returns:
        The dataset's folder.
    """
    minari = import_extra("minari", "minari")
    import_extra("h5py", "minari")
    from minari.dataset.minari_dataset import parse_dataset_id
    from minari.dataset.minari_storage import MinariStorage
    from minari.namespace import create_namespace, list_local_namespaces
    from minari.storage import get_dataset_path

    from addams_env.offline.episodes import FILE_NAME, OBSERVATION_TYPE, write_episodes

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
    with writing(folder), scratch_folder(get_dataset_path()) as scratch:
        draft = Path(scratch, "dataset").absolute()  # Minari can't measure a relative one
        draft.mkdir()
        spec = _env_spec(game, OBSERVATION_TYPE)
        storage = MinariStorage.new(draft / "data", env_spec=spec, data_format="hdf5")
        episodes, steps = write_episodes(storage.data_path / FILE_NAME, _episodes(records, kept))
        if not episodes:
            raise AddamsError("those seats made no decision in these records")
        storage.update_metadata(
            {
                "dataset_id": dataset_id,
                "minari_version": minari.__version__,
                "algorithm_name": ", ".join(kept),
                "description": f"{game!r}: one episode for each seat of each game.",
                "requirements": [f"addams-env>={importlib.metadata.version('addams-env')}"],
                "total_episodes": episodes,
                "total_steps": steps,
                "dataset_size": storage.get_size(),
            }
        )
        if namespace is not None and namespace not in list_local_namespaces():
            create_namespace(namespace)
        draft.rename(folder)
    return folder


def _full_name(policy: str, names: list[str]) -> str:
    """`heuristic` stands for `heuristic-v1`, unless the records hold several versions."""
    versions = [name for name in names if re.sub(r"-v\d+$", "", name) == policy]
    return versions[0] if len(versions) == 1 else one_of("policy", policy, names)


def _env_spec(game: Game, dtype: str) -> gymnasium.envs.registration.EnvSpec:
    spec = gymnasium.spec(f"addams/{game.name}-v{game.version}")
    return dataclasses.replace(spec, kwargs={**spec.kwargs, **game.json_options(), "dtype": dtype})


def _episodes(records: list[Record], policies: list[str]) -> Iterator["Episode"]:
    """Each seat's decisions, and then its own last view of the game."""
    from addams_env.offline.episodes import Episode

    players = records[0].game.players
    for group, again in verified_groups(records, observe=True):
        assert again.seen is not None
        last_views = [again.ends.observe(seat) for seat in range(players)]
        for row, (record, stop) in enumerate(zip(group, again.lengths.cumsum(), strict=True)):
            start, is_won = stop - len(record.actions), record.result == "won"
            others_reward = losers_reward(players) if is_won else 0.0
            for seat, name in enumerate(record.policies):
                steps = start + (again.seats[start:stop] == seat).nonzero()[0]
                # An abandoned game has no result to deliver to a seat that never acted.
                if name not in policies or (record.result == "abandoned" and not len(steps)):
                    continue
                actions, last = (
                    (again.actions[steps], [row]) if len(steps) else (_WAITS, [row, row])
                )
                seen, masks = (
                    np.concatenate([asked[steps], final[last]])
                    for asked, final in zip(again.seen, last_views[seat][:2], strict=True)
                )
                reward = 1.0 if seat == record.winner else others_reward
                yield Episode(record.seed, seat, name, seen, masks, actions, reward, is_won)
