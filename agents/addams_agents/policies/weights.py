"""Tensor files: safetensors, with a JSON header and a checksum. Reading one runs no code."""

import hashlib
import json
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, Final, Literal, Self

import numpy as np
import safetensors
import safetensors.numpy

from addams_env import AddamsError, Game
from addams_env.seating.policy import misfit
from addams_env.support.files import Model, PathLike, Schema, validate, write_file

FORMAT = 1
MAX_BYTES = 2**30
Inputs = Literal["clues-v1", "clues-v2", "observation", "features-v1"]  # of a network
FEATURE_INPUTS: Final = "features-v1"  # of a search's learned value
ALIGNED_INPUTS: Final = "aligned-v1"  # the observation, lined up as the game's knowledge says
RECALL_INPUTS: Final = "recall-v1"  # of a tabular policy
Tensors = dict[str, np.ndarray]
_SIGNS_OF_DAMAGE = (
    safetensors.SafetensorError,
    AttributeError,  # how safetensors reports a type of number that NumPy lacks
    OverflowError,
    RecursionError,
    TypeError,
    ValueError,
)


class Fit(Schema):
    """The game that weights were trained for. `max_cycles` doesn't matter to them."""

    game: str
    game_version: int
    options: dict[str, Any]  # as in `Game.fit`

    @classmethod
    def of(cls, game: Game) -> Self:
        options = game.fit
        return cls(
            game=options.pop("game"), game_version=options.pop("game version"), options=options
        )

    def require(self, game: Game, source: object, free: Collection[str]) -> None:
        """The `free` options may differ. One that didn't exist at the time had its default."""
        theirs = {"game": self.game, "game version": self.game_version, **self.options}
        for key, value in game.fit.items():
            trained = theirs[key] if key in theirs else type(game)().fit[key]
            if trained != value and key not in free:
                raise AddamsError(f"{source} was trained for {misfit(key, trained, game)}")


class WeightsHeader(Schema):
    fit: Fit
    inputs: str  # which names the kind of policy
    library_version: str


def is_onnx(path: PathLike) -> bool:
    return Path(path).suffix.lower() == ".onnx"


def refuse_onnx_name(path: PathLike) -> None:
    if is_onnx(path):
        raise AddamsError(f"{path} would be read as ONNX, which it isn't; end it in .safetensors")


def save_tensors(
    path: PathLike, tensors: Mapping[str, np.ndarray], header: Schema, *, replace: bool = False
) -> None:
    refuse_onnx_name(path)
    text = header.model_dump_json()
    metadata = {"format": str(FORMAT), "header": text, "sha256": _checksum(tensors, text)}
    # One entry, because safetensors writes several in an order that varies from run to run.
    content = safetensors.numpy.save(
        {name: np.asarray(tensor, order="C") for name, tensor in tensors.items()},
        {"addams": json.dumps(metadata)},
    )
    write_file(path, content, replace=replace)


def load_tensors(
    path: PathLike, header_type: type[Model], *, any_size: bool = False
) -> tuple[Tensors, Model]:
    """The tensors of a file, and its header as a `header_type`."""
    try:
        if not any_size and Path(path).stat().st_size > MAX_BYTES:
            raise ValueError(f"it is larger than the limit of {MAX_BYTES:,} bytes")
        with safetensors.safe_open(path, "numpy") as file:
            metadata = json.loads((file.metadata() or {})["addams"])
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        version, text, checksum = int(metadata["format"]), metadata["header"], metadata["sha256"]
        header, is_whole = json.loads(text), checksum == _checksum(tensors, text)
    except OSError as error:
        raise AddamsError(f"{path}: {error.strerror or error}") from None
    except KeyError:
        raise AddamsError(f"{path} was not written by addams, or is corrupt") from None
    except _SIGNS_OF_DAMAGE as error:
        raise AddamsError(f"{path} is corrupt or not a weights file: {error}") from None
    if version > FORMAT:
        raise AddamsError(f"{path} has format {version}; upgrade addams-env to read it")
    if not is_whole:
        raise AddamsError(f"{path} is corrupt: its checksum doesn't match")
    return tensors, validate(header_type, header, path)


def _checksum(tensors: Mapping[str, np.ndarray], header: str) -> str:
    digest = hashlib.sha256(header.encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name}{tensor.dtype}{tensor.shape}".encode() + tensor.tobytes())
    return digest.hexdigest()
