"""Episodes in Minari's HDF5 layout. Needs the `minari` extra.

Minari's own writer makes every array able to grow, which costs kilobytes for each, and compresses
nothing. h5py's low-level calls are used since most of the time goes on making small objects.
"""

import functools
import io
import itertools
import math
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np
from h5py import h5a, h5d, h5g, h5o, h5p, h5s, h5t
from minari import EpisodeMetadataCallback

FILE_NAME = "main_data.hdf5"
OBSERVATION_TYPE = "uint8"  # TorchRL can't load int8, and no observation is negative
_HDF5_FORMAT = "v110", "v110"  # the first in which a compressed array needs no index
_TEXT = h5py.string_dtype()
_COMPRESSION = 1  # zlib's quickest
_MAX_UNCOMPRESSED_BYTES = 640  # for a smaller array, compressing saves little
_MAX_COMPACT_ATTRIBUTES = 16  # past HDF5's own limit of 8, it gives each episode a large index


class Episode(NamedTuple):
    """One seat's part in one game."""

    seed: int
    seat: int
    policy: str
    observations: np.ndarray  # before each action, and then after the last
    masks: np.ndarray
    actions: np.ndarray
    reward: float  # for the last action
    terminated: bool  # or else it was truncated


def write_episodes(path: Path, episodes: Iterable[Episode]) -> tuple[int, int]:
    """Returns how many episodes and steps it wrote."""
    count = steps = 0
    with _PatientFile(path, "w+") as disk:
        with (
            h5py.File(disk, "w", libver=_HDF5_FORMAT, track_order=True) as file,
            h5py.File(io.BytesIO(), "w", libver=_HDF5_FORMAT) as templates,
        ):
            writer = _Writer(templates)
            for episode in itertools.takewhile(lambda _: not disk.error, episodes):
                writer.add_episode(file.id, count, episode)
                count, steps = count + 1, steps + len(episode.actions)
        if disk.error:
            raise disk.error
    return count, steps


class _PatientFile(io.FileIO):
    """HDF5 crashes the process when a write fails, so from then on this keeps writes in memory."""

    error: OSError | None = None
    _kept: tuple[tuple[int, bytes], ...] = ()  # each with its place in the file

    def write(self, data: Any, /) -> int:
        start, content, done = self.tell(), bytes(data), 0
        try:
            while done < len(content) and not self.error:
                done += super().write(content[done:])
        except OSError as error:
            self.error = error
        if self.error:
            self._kept += ((start, content),)
            self.seek(start + len(content))
        return len(content)

    def readinto(self, buffer: Any, /) -> int:
        start, view = self.tell(), memoryview(buffer).cast("B")
        size = super().readinto(view)
        for place, content in self._kept:
            first, stop = max(start, place), min(start + len(view), place + len(content))
            if first < stop:
                view[first - start : stop - start] = content[first - place : stop - place]
        return len(view) if self.error else size

    def truncate(self, size: int | None = None, /) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self.error = self.error or error
            return self.tell()


class _Writer:
    """Keeps what episodes have in common, which is slow to make again."""

    def __init__(self, templates: h5py.File) -> None:
        self._templates = templates
        self._form, self._template = functools.cache(_form), functools.cache(self._new_template)

    def add_episode(self, file: Any, number: int, episode: Episode) -> None:
        name, steps = b"episode_%d" % number, len(episode.actions)
        h5o.copy(self._template(steps, episode.reward, episode.terminated), b".", file, name)
        group = h5g.open(file, name)
        self._add_attribute(group, "id", np.array(number))
        self._add_attribute(group, "seed", np.array(episode.seed, np.uint64))
        self._add_attribute(group, "options/seat", np.array(episode.seat))
        self._add_attribute(group, "options/policy", np.array(episode.policy, _TEXT))
        self._add_array(group, b"actions", episode.actions)
        self._add_array(group, b"observations", episode.observations.view(OBSERVATION_TYPE))
        self._add_array(h5g.create(group, b"infos"), b"action_mask", episode.masks)

    def _new_template(self, steps: int, reward: float, terminated: bool) -> Any:
        """A group with all that follows from an episode's length and result."""
        storage = h5p.create(h5p.GROUP_CREATE)
        storage.set_attr_phase_change(_MAX_COMPACT_ATTRIBUTES)
        group = h5g.create(self._templates.id, None, gcpl=storage)
        is_last = np.arange(steps) == steps - 1
        rewards = np.where(is_last, reward, 0.0)
        self._add_array(group, b"rewards", rewards)
        self._add_array(group, b"terminations", is_last & terminated)
        self._add_array(group, b"truncations", is_last & (not terminated))
        statistics = {"total_steps": steps, **EpisodeMetadataCallback()({"rewards": rewards})}
        for name, value in statistics.items():
            self._add_attribute(group, name, np.array(value))
        return group

    def _add_attribute(self, group: Any, name: str, value: np.ndarray) -> None:
        kind, space, _ = self._form(value.dtype, ())
        attribute = h5a.create(group, name.encode(), kind, space)
        attribute.write(value, None if value.dtype == _TEXT else kind)

    def _add_array(self, group: Any, name: bytes, values: np.ndarray) -> None:
        kind, space, storage = self._form(values.dtype, values.shape)
        array = h5d.create(group, name, kind, space, storage)
        if values.nbytes <= _MAX_UNCOMPRESSED_BYTES:
            array.write(h5s.ALL, h5s.ALL, values, kind)
        else:
            array.write_direct_chunk((0,) * values.ndim, zlib.compress(values.data, _COMPRESSION))


def _form(dtype: np.dtype, shape: tuple[int, ...]) -> tuple[Any, Any, Any]:
    """An array's type, shape and storage, as HDF5 wants them."""
    storage = h5p.create(h5p.DATASET_CREATE)
    storage.set_obj_track_times(False)
    if math.prod(shape) * dtype.itemsize <= _MAX_UNCOMPRESSED_BYTES:
        storage.set_layout(h5d.COMPACT)
    else:
        storage.set_chunk(shape)
        storage.set_deflate(_COMPRESSION)
    return h5t.py_create(dtype, logical=True), h5s.create_simple(shape), storage
