"""A network of your own, and a shaped reward. The run stores the network as ONNX."""

import tempfile

import numpy as np
from torch import Tensor, nn

import addams_agents
from addams_agents.training.config import load_config
from addams_agents.training.experience import Experience
from addams_agents.training.trainer import train
from addams_env import Game


class TableOnly(nn.Module):
    """Looks at the hands and the table, and ignores the piles."""

    def __init__(self, game: Game) -> None:
        super().__init__()
        self.width = game.observation_layout.offsets["pile_size"]
        self.trunk = nn.Sequential(
            nn.Linear(self.width, 64), nn.GELU(), nn.Linear(64, 64), nn.GELU()
        )
        self.actor, self.critic = nn.Linear(64, len(game.action_names)), nn.Linear(64, 1)

    def forward(self, observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.trunk(observations[:, : self.width])
        return self.actor(hidden), self.critic(hidden)[:, 0]


def cards_won(seen: Experience) -> np.ndarray:
    """The change in a potential. Over a game it adds up to a constant, so winning still counts."""
    potential = seen.game.observation_layout.read(seen.observation, "pile_size")[:, 0] / 20
    return np.where(seen.is_last, 0, potential[seen.following]) - potential


if __name__ == "__main__":
    config = load_config(
        game="card_game_hand",
        network={"architecture": "own_network:TableOnly"},
        shaping="own_network:cards_won",
        opponents="random",
        steps=1_500_000,
    )
    with tempfile.TemporaryDirectory() as folder:
        run = train(config, folder)
        result = addams_agents.evaluate("card_game_hand", run.best, "random", games=2000)
    print(f"wins {result.win_rate:.1%} of {result.games} games against random")
