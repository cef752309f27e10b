"""Running a Stable-Baselines3 network on flat observations, and exporting it. Needs torch."""

import copy
import math
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from numpy import ndarray
from torch import Tensor

from addams_env import AddamsError, Game
from addams_env.support.extras import import_extra


class SB3Scorer:
    """A `Scorer`. `normalizer` is a VecNormalize, or None."""

    def __init__(self, game: Game, network: Any, normalizer: Any) -> None:
        self._game, self._network, self._normalizer = game, network, normalizer
        lstm = getattr(network, "lstm_actor", None)
        self._states = (2, lstm.num_layers, lstm.hidden_size) if lstm else (0,)  # hidden and cell
        self.memory_size = math.prod(self._states)

    def __call__(self, seen: ndarray, masks: ndarray, memory: ndarray) -> tuple[ndarray, ndarray]:
        network, inputs = self._network, self.in_its_space(seen.astype(np.float32))
        network.set_training_mode(False)
        inputs = self._normalizer.normalize_obs(inputs) if self._normalizer else inputs
        with torch.no_grad():
            before = [torch.tensor(memory, device=network.device)] * bool(self.memory_size)
            given = _as_tensors(inputs, network.device)
            scores, *after = self.run(network, given, *before, masks=masks)
        return scores.cpu().numpy(), after[0].cpu().numpy() if after else memory

    def in_its_space(self, rows: Any) -> Any:
        """Flat rows, of NumPy or torch, as they are or else as a dict of the fields."""
        space, slices = self._network.observation_space, self._game.observation_layout.slices
        if not isinstance(space, spaces.Dict):
            return rows
        shapes: dict[str, Any] = {name: box.shape for name, box in space.items()}
        return {name: rows[:, slices[name]].reshape(-1, *shape) for name, shape in shapes.items()}

    def run(
        self, network: Any, inputs: Any, *memory: Tensor, masks: Any = None
    ) -> tuple[Tensor, ...]:
        """Scores, and any next memory."""
        if hasattr(network, "q_net"):
            return (network.q_net(inputs),)
        if not memory:
            # A network on clues needs the masks. The others' scores are masked afterwards.
            extra = [masks] if getattr(network, "needs_masks", False) else []
            return (network.get_distribution(inputs, *extra).distribution.logits,)
        states = memory[0].reshape(-1, *self._states).permute(1, 2, 0, 3).contiguous()
        starts = torch.zeros_like(memory[0][:, 0])  # a first memory is zeros already
        choices, after = network.get_distribution(inputs, (states[0], states[1]), starts)
        return choices.distribution.logits, torch.stack(after).permute(2, 0, 1, 3).flatten(1)

    def to_onnx(self, deterministic: bool) -> bytes:
        export = import_extra("addams_agents.policies.onnx_export", "onnx")
        try:
            module = _Standalone(self, self._network, self._normalizer)
            content = export.to_onnx(module, self._game, self.memory_size, deterministic)
            export.require_same_scores(content, self, self._game)
        except Exception as error:  # the user's own network may raise anything
            raise AddamsError(f"this model can't be saved: {error}") from error
        return content


class _Standalone(torch.nn.Module):
    """A copy of the network on the CPU, with the normaliser's present figures built in."""

    def __init__(self, scorer: SB3Scorer, network: Any, normalizer: Any) -> None:
        super().__init__()
        # SB3 keeps its last distribution, whose tensors can't be copied after training.
        last = getattr(getattr(network, "action_dist", None), "distribution", None)
        self.network = copy.deepcopy(network, {id(last): None}).cpu().requires_grad_(False)
        self._scorer, self._normalizer = scorer, normalizer
        self._moments = normalizer.obs_rms if normalizer and normalizer.norm_obs else {}
        self.eval()

    def forward(self, observation: Tensor, mask: Tensor, *memory: Tensor) -> tuple[Tensor, ...]:
        inputs = self._scorer.in_its_space(observation)
        if isinstance(inputs, dict):
            inputs |= {key: self._scaled(inputs[key], own) for key, own in self._moments.items()}
        elif self._moments:
            inputs = self._scaled(inputs, self._moments)
        return self._scorer.run(self.network, inputs, *memory)

    def _scaled(self, values: Tensor, moments: Any) -> Tensor:
        """As VecNormalize does it, in float64."""
        spread, limit = np.sqrt(moments.var + self._normalizer.epsilon), self._normalizer.clip_obs
        scaled = (values.double() - torch.tensor(moments.mean)) / torch.tensor(spread)
        return scaled.float().clamp(-limit, limit)


def _as_tensors(inputs: Any, device: Any) -> Any:
    if isinstance(inputs, dict):
        return {name: torch.as_tensor(values, device=device) for name, values in inputs.items()}
    return torch.as_tensor(inputs, device=device)
