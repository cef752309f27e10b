"""How much of an export's time Minari's format takes, whatever the episodes hold."""

import tempfile
from pathlib import Path

import gymnasium
import numpy as np
from minari.data_collector import EpisodeBuffer
from minari.dataset.minari_storage import MinariStorage

from addams_env.offline.episodes import Episode, write_episodes
from benchmarks.speed.commands import addams, in_scratch_folder
from benchmarks.speed.timing import seconds

_GAMES, _PLAYERS = 250, 4
_EPISODES = _GAMES * _PLAYERS
_NOTHING = np.zeros((2, 1), np.int8)  # one value, before and after one step


def measure() -> dict[str, float]:
    """For one episode: the seconds of each job, and the bytes of a real one."""
    with in_scratch_folder():
        addams(f"record family_reunion heuristic --games {_GAMES} --out games")
        addams("export games weighed-v0")
        size = sum(file.stat().st_size for file in Path("datasets").rglob("*.hdf5"))
        totals = {
            "bytes": size,
            "export": seconds(lambda: addams("export games NEW-v0")),
            "empty": seconds(_write_empty),
            "empty_by_minari": seconds(_write_empty_by_minari),
        }
    return {name: total / _EPISODES for name, total in totals.items()}


def _write_empty() -> None:
    episode = Episode(0, 0, "", _NOTHING, _NOTHING, np.zeros(1, np.int64), 0.0, True)
    write_episodes(Path("empty.hdf5"), [episode] * _EPISODES)


def _write_empty_by_minari() -> None:
    spaces = gymnasium.spaces.Box(0, 1, (1,), np.int8), gymnasium.spaces.Discrete(1)
    storage = MinariStorage.new(Path(tempfile.mkdtemp(dir="."), "data").absolute(), *spaces)
    episode = EpisodeBuffer(
        seed=0,
        observations=_NOTHING,
        actions=np.zeros(1, np.int64),
        rewards=[0.0],
        terminations=[True],
        truncations=[False],
        infos={"action_mask": _NOTHING},
    )
    storage.update_episodes([episode] * _EPISODES)
