"""Expert iteration with a game's own search: its value learns what searching on it finds."""

from collections.abc import Mapping

import numpy as np
from numpy import ndarray
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from addams_agents.games.catalog import planner_of
from addams_agents.planning.value import probabilities_for
from addams_agents.policies.clues import ClueReader
from addams_agents.policies.tree_search import NODES, TreeSearch
from addams_agents.policies.weights import Tensors
from addams_agents.training.experience import Decisions, Experience
from addams_agents.training.learner import Learner
from addams_agents.training.networks import linear, tensors_of
from addams_agents.training.schema import NetworkConfig
from addams_agents.training.snapshots import Converter
from addams_env import Game
from addams_env.seating.sampling import sample_actions

_FIRST_ROWS_SPREAD = 0.02


class ValueNetwork(nn.Module):
    """What planning/value.py runs. It gives the log-odds of a win."""

    def __init__(self, rows: int, first: int, second: int) -> None:
        super().__init__()
        self.rows = nn.EmbeddingBag(rows, first, mode="sum")
        nn.init.normal_(self.rows.weight, std=_FIRST_ROWS_SPREAD)
        self.hidden, self.head = linear(first, second), linear(second, 1, gain=0.1)

    def forward(self, features: Tensor) -> Tensor:
        scores = self.head(self.hidden(self.rows(features).relu()).relu())[:, 0]
        return 2 * scores.asinh()  # the log-odds of (1 + s / sqrt(1 + s * s)) / 2


class SearchConverter(Converter):
    def policy(self, tensors: Tensors) -> TreeSearch:
        agent, nodes = self.agent, self.agent.config.search.playing_nodes
        return TreeSearch(agent.game, tensors, nodes, threads=agent.threads)

    def to_stored(self, tensors: Tensors) -> Tensors:
        """Half precision halves the file, and changes a value far less than its own error."""
        return {name: tensor.astype(np.float16) for name, tensor in tensors.items()}

    def from_stored(self, tensors: Tensors) -> Tensors:
        return {name: tensor for name, tensor in tensors.items() if name != NODES}


def _build_value(game: Game, settings: NetworkConfig, reader: ClueReader | None) -> nn.Module:
    return ValueNetwork(planner_of(game).row_count, *settings.layers)


class SearchLearner(Learner):
    build_network = staticmethod(_build_value)
    converter_for = staticmethod(SearchConverter)
    _expert: TreeSearch | None = None  # with the present weights

    def choose(self, decisions: Decisions) -> ndarray:
        settings, masks = self.config.search, decisions.action_mask
        if self._expert is None:
            agent, tensors = self.agent, tensors_of(self.network)
            self._expert = TreeSearch(agent.game, tensors, settings.nodes, threads=agent.threads)
        seed = int(self.rng.integers(2**63))
        found, examples = self._expert.search_with_examples(decisions.observation, masks, seed)
        decisions.notes["value"] = found.expected
        decisions.notes["features"], decisions.notes["target"] = examples
        evenly = masks / masks.sum(axis=1, keepdims=True, dtype=np.float32)
        searched = found.probabilities
        explored = searched + np.float32(settings.exploration) * (evenly - searched)
        return sample_actions(explored, self.rng)

    def learn(self, experience: Experience) -> Mapping[str, float]:
        """With `gae_lambda`, a target also takes in what later searches of that game found."""
        learning, notes, players = self.config.learning, experience.notes, self.agent.game.players
        later = experience.advantages(notes["value"], learning.gamma, learning.gae_lambda)
        rewards = notes["target"] + learning.gae_lambda * later
        targets = probabilities_for(rewards, players)
        losses = []
        for _ in range(learning.epochs):
            for rows in self.minibatches(experience):
                odds = self.network(self.agent.tensor(notes["features"][rows].astype(np.int32)))
                loss = binary_cross_entropy_with_logits(odds, self.agent.tensor(targets[rows]))
                self.descend(loss)
                losses.append(loss.item())
        self._expert = None
        return {"value_loss": float(np.mean(losses))}
