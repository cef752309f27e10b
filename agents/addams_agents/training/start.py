"""The weights that `init` names."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pydantic

from addams_agents.policies.champions import FINE_TUNED
from addams_agents.policies.loader import result_name, weights_path
from addams_agents.policies.network import without_spare_actions
from addams_agents.policies.weights import (
    ALIGNED_INPUTS,
    FEATURE_INPUTS,
    RECALL_INPUTS,
    Tensors,
    WeightsHeader,
    load_tensors,
)
from addams_agents.training.description import read_description
from addams_env import AddamsError, Game


class Start(NamedTuple):
    network: dict[str, Any]  # as in a recipe
    tensors: Tensors


class _Ignored(pydantic.BaseModel):
    """Any header."""


def read_start(name: str, game: Game) -> Start:
    """They may have been trained with other options, such as another board."""
    if result_name(name, game) == FINE_TUNED:
        raise AddamsError(f"init: {FINE_TUNED} has no weights file; start from champion-v2")
    path = weights_path(name, game)
    is_onnx = path is not None and path.suffix.lower() == ".onnx"
    if path is None or (is_onnx and not Path(name).is_dir()):
        raise AddamsError(f"init takes a run folder, a weights file or champion, not {name!r}")
    if Path(name).is_dir() and not path.exists():
        raise AddamsError(f"init: {name} is not a run folder, or its run has saved no weights yet")
    if is_onnx:  # a graph can't be trained, but its run keeps the same weights in the checkpoint
        tensors, _ = load_tensors(Path(name, "checkpoint.safetensors"), _Ignored, any_size=True)
        best = {k.removeprefix("best/"): t for k, t in tensors.items() if k.startswith("best/")}
        return Start(read_description(name).config.network.model_dump(), best)
    tensors, header = load_tensors(path, WeightsHeader)
    if header.inputs == RECALL_INPUTS or header.fit.game != game.name:
        raise AddamsError(f"init: {name} is not a network for {game.name}")
    biases = (tensors.get(f"trunk.{layer}.bias") for layer in range(len(tensors)))
    layers = [bias.size for bias in biases if bias is not None]
    if header.inputs == FEATURE_INPUTS:
        layers = list(np.shape(tensors.get("hidden.weight", ()))[::-1])
    network = {"inputs": header.inputs, "layers": layers, "architecture": "perceptron", "memory": 0}
    if header.inputs == ALIGNED_INPUTS:
        network |= {"inputs": "observation", "architecture": "aligned"}
    return Start(network, without_spare_actions(tensors, header, game))
