"""A network in training, and running it on decisions."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor, nn

from addams_agents.policies.clues import ClueReader
from addams_agents.policies.loader import load_policy
from addams_agents.policies.network import input_reader
from addams_agents.training.experience import Experience
from addams_agents.training.hardware import (
    can_skip_zeros,
    checked_device,
    precision_for,
    thread_count,
)
from addams_agents.training.schema import ARCHITECTURES, Config, NetworkConfig
from addams_agents.training.sharing import RowSharer, gradients, learned_weights, summed
from addams_agents.training.sparse_layers import SparseLayers
from addams_env import Game

Builder = Callable[[Game, NetworkConfig, ClueReader | None], nn.Module]
# From a part of the rows, with its scores and values, to the loss's gradients by those two.
ByOutputs = Callable[[slice, ndarray, ndarray], Sequence[ndarray]]


class Agent:
    """The network that a recipe asks for, on its device and in its precision."""

    def __init__(
        self, config: Config, build: Builder, sources: Mapping[str, str] | None = None
    ) -> None:
        self.config, self.game, self._sources = config, config.build_game(), sources or {}
        self.device, self.threads = checked_device(config.device), thread_count(config)
        self.has_clues = config.network.inputs.startswith("clues")
        is_read = self.has_clues or config.network.architecture == "aligned"
        self.reader: Any = (
            input_reader(self.game, config.network.kind, self.threads) if is_read else None
        )
        self.network: Any = build(self.game, config.network, self.reader).to(self.device)
        self.memory_size: int = getattr(self.network, "memory_size", 0)
        self.precision = precision_for(config, self.network)
        self._skips_zeros = can_skip_zeros(config, self.network)
        # A user's network may not be safe in our threads, so it gets torch's.
        is_ours = config.network.architecture in ARCHITECTURES
        self.torch_threads = 1 if is_ours else self.threads
        can_share = is_ours and self.device.type == "cpu" and not self.memory_size
        self.share = RowSharer(self.network, self.threads if can_share else 1)

    def load_policy(self, name: str) -> Any:
        """A policy that the recipe names. Of a file, this is the run's own copy."""
        return load_policy(self._sources.get(name, name), self.game, threads=self.threads)

    def tensor(self, array: Any) -> Tensor:
        return torch.as_tensor(array, device=self.device)

    def run(self, inputs: Any, masks: Any, *memory: Any, network: Any = None) -> list[Tensor]:
        """Scores, values and any next memory, as float32. `network` may be a copy of its own."""

        def on(rows: slice) -> list[Tensor]:
            given = self.tensor(inputs[rows])
            given = given if self.has_clues else given.to(self.precision)
            rest = self.tensor(masks[rows]).bool(), *(self.tensor(part[rows]) for part in memory)
            with torch.autocast(self.device.type, torch.bfloat16, self.precision == torch.bfloat16):
                outputs = (self.network if network is None else network)(given, *rest)
            return [output.float() for output in outputs]

        return self.share(on, len(masks)) if network is None else on(slice(None))

    def predict(self, inputs: Any, masks: Any, *memory: Any, network: Any = None) -> list[ndarray]:
        """As `run`, but quicker: it gives NumPy arrays, and so no gradients."""
        network = self.network if network is None else network
        layers = SparseLayers(network) if self._skips_zeros else None

        def on(rows: slice) -> Sequence[ndarray]:
            if layers:
                return layers.forward(inputs[rows])[:2]
            with torch.inference_mode():
                given = (each[rows] for each in (inputs, masks, *memory))
                return [output.cpu().numpy() for output in self.run(*given, network=network)]

        parts = self.share.map(on, len(inputs))
        return list(map(np.concatenate, zip(*parts, strict=True)))

    def backward(self, experience: Experience, rows: ndarray, by_outputs: ByOutputs) -> None:
        """Set the weights' gradients of a loss whose gradients by the outputs are known.

        Each thread takes its part of the rows forwards and backwards, and calls `by_outputs`.
        """
        if self._skips_zeros:
            layers = SparseLayers(self.network)

            def by_hand(part: slice) -> list[ndarray]:
                scores, values, seen = layers.forward(experience.inputs.take(rows[part], 0))
                return layers.backward(seen, *by_outputs(part, scores, values))

            return layers.set_gradients(summed(self.share.map(by_hand, len(rows))))

        def by_torch(part: slice) -> Sequence[Tensor]:
            outputs = self.recall(experience, rows[part])
            scores, values = (np.ascontiguousarray(each.detach().cpu()) for each in outputs)
            given = list(map(self.tensor, by_outputs(part, scores, values)))
            return gradients(outputs, given, learned)

        self.network.zero_grad()  # or weights that were frozen meanwhile would keep their last
        learned = learned_weights(self.network)
        found = summed(self.share.map(by_torch, len(rows)))
        for weights, gradient in zip(learned, found, strict=True):
            weights.grad = gradient.contiguous()

    def recall(self, experience: Experience, rows: ndarray) -> list[Tensor]:
        """Scores and values for rows of experience, to learn from.

        Where a row follows the one before it, gradients flow back through the memory.
        """
        if not self.memory_size:
            seen = experience.inputs.take(rows, 0), experience.action_mask.take(rows, 0)
            return self.run(*seen)
        follows = np.append(
            False, (experience.following[rows[:-1]] == rows[1:]) & (rows[:-1] != rows[1:])
        )
        places = np.flatnonzero(~follows)
        memory = self.tensor(experience.notes["memory"][rows[places]])
        order, outputs = [], []
        while len(places):
            seen = experience.inputs[rows[places]], experience.action_mask[rows[places]]
            *output, memory = self.run(*seen, memory)
            order.append(places)
            outputs.append(output)
            goes_on = np.append(follows, False)[places + 1]
            places, memory = places[goes_on] + 1, memory[self.tensor(goes_on)]
        back = self.tensor(np.concatenate(order).argsort())
        return [torch.cat(parts)[back] for parts in zip(*outputs, strict=True)]
