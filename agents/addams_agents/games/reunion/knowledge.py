"""What our agents know about Family Reunion."""

import functools
from typing import Any, ClassVar

from addams_agents.games.knowledge import Knowledge, Lookahead
from addams_agents.games.reunion import clues as kernels
from addams_agents.games.reunion.luck import categories
from addams_env import Game
from addams_env.games.reunion.boards import read_board

_SIMULATIONS = 1024
_CROWDED_ABOVE = 4  # larger tables play longer, so by default they get half the simulations


class ReunionKnowledge(Knowledge):
    # There is little to hide, so the entropy bonus only keeps early training curious.
    training: ClassVar[dict[str, Any]] = {
        "network": {"layers": [64, 32]},
        "ppo": {"final_entropy": 0.0},
    }
    clues = kernels.CLUES
    seat_word, square_word = "left_{}", "to_{}"

    is_of_game = staticmethod(read_board)
    read_position = staticmethod(kernels.read_position)
    measure_clues = staticmethod(kernels.measure_clues)
    write_summary = staticmethod(kernels.write_summary)

    def __init__(self, game: Game) -> None:
        super().__init__(game)
        self.summary_size = kernels.summary_size(game.players)
        simulations = _SIMULATIONS // 2 if game.players > _CROWDED_ABOVE else _SIMULATIONS
        self.lookahead = Lookahead(simulations, candidates=4, trust=40)
        self.luck_features = functools.partial(categories, game)
