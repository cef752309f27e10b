"""A torch module as an ONNX file that is a policy. Needs torch and the `onnx` extra."""

import io
import json
import warnings

import numpy as np
import torch

from addams_agents.policies import onnx_model
from addams_agents.policies.onnx_model import FIT, GREEDY, MASK, MEMORY, NEXT_MEMORY, Graph
from addams_agents.policies.scoring import Scorer
from addams_env import AddamsError, Batch, Game, random_policy

_TRIAL_GAMES, _TRIAL_STEPS = 7, 10  # in which a file must match its network
_TOLERANCE = 1e-3


def to_onnx(
    module: torch.nn.Module, game: Game, memory_size: int, deterministic: bool = False
) -> bytes:
    """`module(observation, action_mask, *memory)`, on the CPU, gives `(scores, *next_memory)`."""
    inputs = {
        "observation": torch.zeros(2, game.observation_layout.size),
        MASK: torch.ones(2, len(game.action_names), dtype=torch.bool),
    }
    outputs = ["scores"]
    if memory_size:
        inputs[MEMORY] = torch.zeros(2, memory_size)
        outputs.append(NEXT_MEMORY)
    with warnings.catch_warnings(action="ignore"):  # the newer exporter takes seconds a save
        torch.onnx.export(
            module,
            tuple(inputs.values()),
            content := io.BytesIO(),  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=outputs,
            dynamic_axes={name: {0: "rows"} for name in [*inputs, *outputs]},
            dynamo=False,
        )
    model = onnx_model.onnx.load_model_from_string(content.getvalue())
    onnx_model.onnx.helper.set_model_props(model, {FIT: json.dumps(game.fit)})
    if deterministic:
        model.metadata_props.add(key=GREEDY, value="true")
    return model.SerializeToString()


def require_same_scores(content: bytes, scorer: Scorer, game: Game) -> None:
    """An export follows one run of `forward`, so whatever Python decided there is fixed."""
    graph, games = Graph(content), Batch(game, _TRIAL_GAMES, seed=0, threads=1)
    memory = np.zeros((_TRIAL_GAMES, graph.checked_memory_size(game)), np.float32)
    seen, rng = games.reset()[:2], np.random.default_rng(0)
    for _ in range(_TRIAL_STEPS):
        found = graph(*seen, memory)[0]
        wanted, memory = scorer(*seen, memory)
        if found.shape != wanted.shape or not np.allclose(found, wanted, _TOLERANCE, _TOLERANCE):
            raise AddamsError(
                "stored as ONNX, it gives other scores; "
                "`forward` must not use `if`, `len`, `item` or NumPy on its inputs"
            )
        seen = games.step(random_policy(*seen, rng))[:2]
