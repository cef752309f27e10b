"""What our agents know about each card game."""

from typing import Any, ClassVar

import numpy as np

from addams_agents.games.cards import clues as kernels
from addams_agents.games.cards.aligned import Aligned
from addams_agents.games.cards.battles import BATTLE_CLUES, BATTLE_SUMMARY
from addams_agents.games.cards.pickup import PICKUP_CLUES
from addams_agents.games.cards.planning.hand import HandPlanner
from addams_agents.games.cards.planning.pickup import PickupPlanner
from addams_agents.games.knowledge import Knowledge, Playouts
from addams_env import Game
from addams_env.games.cards.state import WILD

_WILD_WORTH = 5  # in ordinary cards


class CardKnowledge(Knowledge):
    """It has no `luck_features`: luck lies in the deal and in shuffles far down a pile, so
    measuring it step by step costs time and removes no noise.
    """

    aligned = Aligned
    clues = PICKUP_CLUES
    summary_size = kernels.SUMMARY
    playouts = Playouts(simulations=1, candidates=1, trust=0)

    read_position = staticmethod(kernels.read_position)
    measure_clues = staticmethod(kernels.measure_clues)
    write_summary = staticmethod(kernels.write_summary)

    def __init__(self, game: Game) -> None:
        super().__init__(game)
        self.playouts = self.playouts._replace(value=self.card_lead)

    @staticmethod
    def free_options(trained: dict[str, Any]) -> set[str]:
        return {"observation"}  # both give the same clues

    def card_lead(self, observations: np.ndarray) -> np.ndarray:
        """The worth of seat 0's cards less the others' share, as a part of the deck's."""
        layout, players = self.game.observation_layout, self.game.players
        worth = np.zeros(layout.size, np.float32)
        share = np.array([1, *[-1 / (players - 1)] * (players - 1)])
        for name, field in layout.fields.items():
            block = worth[layout.slices[name]].reshape(field.shape).T  # seats last
            if name in ("pile_size", "hand_size"):
                block[...] = share
            elif name == "pile" and field.encoding == "names":
                block[...] = (_WILD_WORTH - 1) * share
                observations, pile = observations.copy(), np.s_[:, layout.slices[name]]
                observations[pile] = observations[pile] == WILD + 1
            elif name in ("pile", "known_hand"):
                block[WILD] = (_WILD_WORTH - 1) * share
        deck = self.game.options["deck"]
        return np.einsum("ij,j->i", observations, worth) / (
            sum(deck) + (_WILD_WORTH - 1) * deck.wild
        )


class PickupKnowledge(CardKnowledge):
    # There is little to hide, so the entropy bonus only keeps early training curious.
    training: ClassVar[dict[str, Any]] = {
        "network": {"architecture": "aligned", "layers": [64, 32]},
        # A choice pays off when its cards come round again, so a rollout must be that long.
        "learning": {"games": 1024, "rollout": 32, "learning_rate": 0.003, "gae_lambda": 0.9},
        "ppo": {"entropy": 0.02, "final_entropy": 0.0, "pull": 0.02},
    }
    clue_training: ClassVar[dict[str, Any]] = {
        "network": {"layers": [64, 32]},
        "ppo": {"final_entropy": 0.0},
    }
    playouts = Playouts(simulations=128, candidates=2, trust=0.1, horizon=24, noise=0.1)
    planner, needs_clues = PickupPlanner, True


class HandKnowledge(CardKnowledge):
    # Duellists choose in secret and a predictable agent gets beaten, so the bonus stays high.
    training: ClassVar[dict[str, Any]] = {
        "network": {"architecture": "aligned"},
        "learning": {"games": 1024, "rollout": 32, "learning_rate": 0.004, "gamma": 0.998},
        "ppo": {"entropy": 0.2, "final_entropy": 0.02},
        "evaluation": {"rival_share": 0.125},  # games against the champion are long
    }
    clue_training: ClassVar[dict[str, Any]] = training | {
        "network": {},
        "learning": {"gamma": 0.998},
        "ppo": {"entropy": 0.15},
    }
    clues = kernels.HAND_CLUES | BATTLE_CLUES
    summary_size = kernels.SUMMARY + BATTLE_SUMMARY
    playouts = Playouts(simulations=256, candidates=4, trust=0.1, horizon=7, noise=0.2)
    planner = HandPlanner
