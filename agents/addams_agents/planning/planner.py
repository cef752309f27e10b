"""`Planner`: how `search-v2` searches one game. A node is one position that it reaches."""

from typing import Any, ClassVar

from numpy import ndarray

from addams_agents.planning.value import Value
from addams_env import Game
from addams_env.engine import contract, moves
from addams_env.engine.compile import kernel
from addams_env.engine.contract import Play
from addams_env.engine.seeds import child_seed


class Planner:
    """A game's subclass defines the kernels."""

    default_nodes: ClassVar[int] = 1_000
    # The defaults of a recipe that learns the value.
    training: ClassVar[dict[str, Any]] = {"network": {"layers": [64, 32]}}
    row_count: int  # of the value's first layer, from `number_rows`
    feature_count: int  # in every position, up to MAX_FEATURES
    needed_options: ClassVar[tuple[str, ...]] = ("players",)  # any others may differ from training

    def __init__(self, game: Game) -> None:
        self.game = game

    def workspace(self, value: Value, nodes: int) -> Any:
        """One thread's NamedTuple, with a field `value` and any scratch arrays."""
        raise NotImplementedError

    @staticmethod
    def search(
        space: Any,
        play: Play,
        observation: ndarray,
        nodes: int,
        probabilities: ndarray,
        values: ndarray,
    ) -> None:
        """For seat 0's legal actions, write how often to take each and the reward to expect.

        Both rows have a zero for each action. `play` is a first world, and more come from
        `next_world`.
        """
        raise NotImplementedError

    @staticmethod
    def write_example(space: Any, play: Play, found: float) -> float:
        """Write the `value.features` of one position to learn about, and return its reward.

        `play` is a world of a decision that was searched, with the result `found`.
        """
        raise NotImplementedError


@kernel
def next_world(play: Play, observation: ndarray) -> None:
    moves.clear(play, child_seed(play.state.seed, 0))
    contract.imagine(play, observation)
