"""An ONNX file as a policy. It holds a graph and weights, and no code. Needs the `onnx` extra."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy import ndarray

from addams_agents.policies.scoring import Scored
from addams_agents.policies.weights import MAX_BYTES, Fit
from addams_env import AddamsError, Game
from addams_env.support.files import validate

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read once, when the runtime is loaded
import onnxruntime

MASK, MEMORY, NEXT_MEMORY = "action_mask", "memory", "next_memory"
FIT, GREEDY = "addams_fit", "addams_deterministic"  # keys of the file's metadata
_ROUNDING = 0.002  # of a sum of 16-bit floats
_ONLY_FATAL_ERRORS = 4  # the runtime would also print each error that it raises


def load_onnx(path: Path, game: Game, deterministic: bool, move: bool) -> Scored:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError(f"it is larger than the limit of {MAX_BYTES:,} bytes")
        graph = Graph(path.read_bytes())
        metadata = graph.session.get_modelmeta().custom_metadata_map
        fit, is_greedy = (json.loads(metadata.get(key, "null")) for key in (FIT, GREEDY))
    except OSError as error:
        raise AddamsError(f"{path}: {error.strerror or error}") from None
    except Exception as error:  # the runtime's errors share no narrower class
        raise AddamsError(f"{path} can't be used as an ONNX model: {error}") from None
    if isinstance(fit, dict):
        named = {"game": fit.pop("game", None), "game_version": fit.pop("game version", None)}
        free = game.options if move else game.observed_options
        validate(Fit, {**named, "options": fit}, path).require(game, path, free)
    elif fit is not None:
        raise AddamsError(f"{path}: its {FIT} must be the JSON of a game's `fit`")
    if not isinstance(is_greedy, bool | None):
        raise AddamsError(f"{path}: its {GREEDY} must be true or false")
    try:
        memory_size = graph.checked_memory_size(game)
    except AddamsError as error:
        raise AddamsError(f"{path}: {error}") from None
    return Scored(game, graph, memory_size, deterministic or bool(is_greedy))


class Graph:
    """A `Scorer`."""

    def __init__(self, content: bytes) -> None:
        self._content = content
        model = onnx.load_model_from_string(content)
        if _refers_to_files(model):
            raise ValueError("it keeps weights in other files; export it with external_data=False")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # so that no result depends on the machine's cores
        options.log_severity_level = _ONLY_FATAL_ERRORS
        self.session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
        self._inputs = {given.name: given for given in self.session.get_inputs()}
        self._types = {
            given.name: onnx.helper.tensor_dtype_to_np_dtype(given.type.tensor_type.elem_type)
            for given in model.graph.input
            if given.name in self._inputs
        }
        self._outputs = {made.name: made for made in self.session.get_outputs()}
        self._scores = [name for name in self._outputs if name != NEXT_MEMORY][:1]

    def checked_memory_size(self, game: Game) -> int:
        """Refuses a graph whose inputs and outputs don't fit the game."""
        seen = [name for name in self._inputs if name not in (MASK, MEMORY)]
        if len(seen) != 1 or not self._scores:
            raise AddamsError(
                f"it needs an output, and one input besides any {MASK} and {MEMORY}; "
                f"its inputs are {list(self._inputs)}"
            )
        if "int" in self._outputs[self._scores[0]].type:
            raise AddamsError(
                "it gives actions, as SB3's usual export does, so they can't be kept legal; "
                "write it with sb3_policy(model, GAME).save(path)"
            )
        if (MEMORY in self._inputs) != (NEXT_MEMORY in self._outputs):
            raise AddamsError(f"an input {MEMORY} and an output {NEXT_MEMORY} go together")
        actions = len(game.action_names)
        widths = {seen[0]: game.observation_layout.size, MASK: actions}
        for name, given in self._inputs.items():
            if len(given.shape) != 2 or isinstance(given.shape[0], int):
                raise AddamsError(f"{name} must have two axes, the first dynamic: {given.shape}")
            width = given.shape[1]
            if widths.setdefault(name, width) != width and isinstance(width, int):
                raise AddamsError(f"{name} is {width} wide; {game!r} has {widths[name]}")
        memory_size = widths.get(MEMORY, 0)
        if not isinstance(memory_size, int):
            raise AddamsError(f"{MEMORY} must have a fixed width")
        rows = [np.ones((2, width)) for width in (widths[seen[0]], actions, memory_size)]
        scores, memory = self(*rows)
        if (np.shape(scores), np.shape(memory)) != (rows[1].shape, rows[2].shape):
            raise AddamsError(
                f"two rows must give scores of shape {rows[1].shape} and a memory of "
                f"{rows[2].shape}, not {np.shape(scores)} and {np.shape(memory)}"
            )
        if self(*rows)[0].tobytes() != scores.tobytes():
            raise AddamsError("its scores are random, so no result would repeat: turn off dropout")
        if (scores >= 0).all() and np.allclose(scores.sum(axis=1), 1, atol=_ROUNDING):
            raise AddamsError("its scores are probabilities: export it without its last softmax")
        return memory_size

    def __call__(self, seen: ndarray, masks: ndarray, memory: ndarray) -> tuple[ndarray, ndarray]:
        given = {MASK: masks, MEMORY: memory}
        feed = {name: given.get(name, seen).astype(kind) for name, kind in self._types.items()}
        wanted = self._scores + [NEXT_MEMORY] * (MEMORY in feed)
        try:
            scores, *after = self.session.run(wanted, feed)
        except Exception as error:  # as on loading
            raise AddamsError(f"the ONNX model failed: {error}") from None
        return scores, after[0] if after else memory

    def __reduce__(self) -> tuple[Any, ...]:
        return Graph, (self._content,)


def _refers_to_files(message: Any) -> bool:
    """Such a model could read any file, and its digest wouldn't cover its weights."""
    if isinstance(message, onnx.TensorProto):
        return message.data_location == onnx.TensorProto.EXTERNAL
    parts = (value for field, value in message.ListFields() if field.message_type)
    lists = ([part] if hasattr(part, "ListFields") else part for part in parts)
    return any(_refers_to_files(part) for each in lists for part in each)
