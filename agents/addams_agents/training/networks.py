"""The torch networks that a learner can train.

`network(inputs, masks)` gives each action's score and the position's value. One with a
`memory_size` also takes its memory, and also returns the next.
"""

from collections.abc import Mapping, Sequence

import torch
from numpy import ndarray
from torch import Tensor, nn

from addams_agents.policies.clues import FEATURE_UNIT, ClueReader
from addams_agents.policies.loader import import_named
from addams_agents.policies.weights import Tensors
from addams_agents.training.fields import FieldLayers
from addams_agents.training.schema import NetworkConfig
from addams_agents.training.structure import Structure
from addams_agents.training.structure_v1 import GuessedStructure
from addams_env import AddamsError, Game

CLUE_GAIN = 4.0  # good clue weights are large, and this gets them there in fewer updates
MASKED = -1e8  # the score of an illegal action
STRUCTURES = {"fields": Structure, "fields-v1": GuessedStructure}


def build_network(game: Game, settings: NetworkConfig, reader: ClueReader | None) -> nn.Module:
    name, layers, memory = settings.architecture, settings.layers, settings.memory
    if reader and name == "aligned":
        return AlignedNetwork(reader.summary_size, layers, len(game.action_names))
    if reader:
        return ClueNetwork(reader, layers)
    if name in STRUCTURES:
        return FieldNetwork(STRUCTURES[name](game), layers, memory)
    if name == "perceptron":
        return Perceptron(game.observation_layout.size, layers, len(game.action_names), memory)
    build = import_named("network", name)
    if not isinstance(network := callable(build) and build(game), nn.Module):
        raise AddamsError(f"{name}(game) must return a torch module")
    if not list(network.parameters()):
        raise AddamsError(f"network {name}: it has no weights to train")
    return network


def tensors_of(module: nn.Module) -> Tensors:
    return {name: tensor.cpu().numpy().copy() for name, tensor in module.state_dict().items()}


def load_into(module: nn.Module, tensors: Mapping[str, ndarray]) -> None:
    module.load_state_dict({name: torch.tensor(array) for name, array in tensors.items()})


def linear(inputs: int, outputs: int, gain: float = 2**0.5) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.orthogonal_(layer.weight, gain)
    nn.init.zeros_(layer.bias)
    return layer


def log_probabilities(scores: Tensor, masks: Tensor) -> Tensor:
    """Quicker than torch's Categorical, whose check of the sum is known to stop long runs."""
    return torch.where(masks, scores, MASKED).log_softmax(1)


class Perceptron(nn.Module):
    """One ReLU trunk for actor and critic, and then a GRU if it has a memory."""

    unit = 1.0  # what an input of 1 counts as

    def __init__(self, inputs: int, layers: Sequence[int], outputs: int, memory: int = 0) -> None:
        super().__init__()
        self.memory_size = memory
        self.trunk = nn.ModuleList(map(linear, [inputs, *layers], layers))
        self.head = linear(layers[-1] + memory, outputs, gain=0.01)
        self.critic = linear(layers[-1] + memory, 1, gain=0.1)
        self.cell = nn.GRUCell(layers[-1], memory) if memory else None

    def forward(self, inputs: Tensor, masks: Tensor, *memory: Tensor) -> tuple[Tensor, ...]:
        hidden, *after = self.run(inputs, *memory)
        return self.head(hidden), self.critic(hidden)[:, 0], *after

    def run(self, hidden: Tensor, *memory: Tensor) -> tuple[Tensor, ...]:
        """What the head and the critic get, and any next memory."""
        for layer in self.trunk:
            hidden = layer(hidden).relu_()
        if self.cell:
            memory = (self.cell(hidden.float(), *memory),)
            hidden = torch.cat([hidden, *memory], 1)
        return hidden, *memory


class AlignedNetwork(Perceptron):
    """It takes the observation as the game's knowledge lines it up."""

    unit = 1 / FEATURE_UNIT

    def forward(self, inputs: Tensor, masks: Tensor, *memory: Tensor) -> tuple[Tensor, ...]:
        return super().forward(inputs * self.unit, masks)


class ClueNetwork(Perceptron):
    """From the summary it works out a weight for each clue. It takes `ClueReader.features`."""

    def __init__(self, reader: ClueReader, layers: Sequence[int]) -> None:
        widths = [len(reader.game.action_names), reader.clue_count]
        super().__init__(reader.summary_size, layers, sum(widths))
        self._summary_size, self._widths = reader.summary_size, widths

    def forward(self, inputs: Tensor, masks: Tensor, *memory: Tensor) -> tuple[Tensor, ...]:
        summary, clues = inputs[:, : self._summary_size], inputs[:, self._summary_size :]
        outputs, values = super().forward(summary.float() / FEATURE_UNIT, masks)
        scores, weights = outputs.split(self._widths, 1)
        rows, actions = masks.nonzero(as_tuple=True)  # few are legal, so only those are weighed
        clues = clues.unflatten(1, self._widths)[rows, actions].float()
        bonus = (clues * weights.float().index_select(0, rows)).sum(1) * (CLUE_GAIN / FEATURE_UNIT)
        return scores.float().index_put((rows, actions), bonus, accumulate=True), values


class FieldNetwork(Perceptron):
    """Shares weights among the things that the observation's fields describe: see `fields`."""

    def __init__(self, structure: Structure, layers: Sequence[int], memory: int = 0) -> None:
        fields = FieldLayers(structure, layers[-1] + memory)
        super().__init__(fields.size, layers, len(structure.game.action_names), memory)
        self.fields = fields

    def forward(self, inputs: Tensor, masks: Tensor, *memory: Tensor) -> tuple[Tensor, ...]:
        summary, things = self.fields.describe(inputs)
        hidden, *after = self.run(summary, *memory)
        plain = self.head(hidden), self.critic(hidden)[:, 0]
        return *self.fields.judge(hidden, things, *plain), *after
