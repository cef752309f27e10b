"""`solve` and `exploit_exactly`."""

import dataclasses
import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

import addams_env
from addams_agents.arena.listings import Listed, Listing
from addams_agents.arena.runner import OnProgress
from addams_agents.policies.loader import own_weights, policy_of
from addams_agents.policies.play import Seated
from addams_agents.policies.tabular import Tabular
from addams_agents.solving.equilibrium import CHOICE_BYTES, equilibrium
from addams_agents.solving.probing import probe
from addams_agents.solving.tree import Tree
from addams_env import AddamsError, Game
from addams_env.engine.seeds import checked_seed
from addams_env.seating.sampling import policy_rng
from addams_env.support.checks import whole_number

MAX_SAMPLES = 10**6
SAMPLES = 256
LAST_TREE: dict[Game, Tree] = {}


@dataclass(frozen=True, repr=False, eq=False)
class ExactResult(Listed):
    """What `exploit_exactly` and `solve` return, for one policy that plays every seat.

    Attributes:
        game: The game that was measured.
        name: The policy's name.
        values: Each seat's expected reward.
        best_values: Each seat's expected reward if it alone changes to a best response.
        samples: How often the policy was asked at each choice, if its probabilities had to be
            estimated. None if the result is exact.
        weights: The path of the file that was measured, if you gave one.
    """

    game: Game
    name: str
    values: list[float]
    best_values: list[float]
    samples: int | None
    _tree: Tree
    _probabilities: np.ndarray  # choices x actions
    _best_actions: np.ndarray
    weights: str | None = None

    @functools.cached_property
    def policy(self) -> Tabular:
        """The policy that was measured, as a table."""
        return self._tree.policy(self._probabilities)

    @functools.cached_property
    def best_response(self) -> Tabular:
        """A best response to that policy, for whichever seat it takes."""
        return self._tree.policy(np.eye(len(self.game.action_names))[self._best_actions])

    @property
    def histories(self) -> int:
        """The number of nodes in the game's tree, chance's included."""
        return self._tree.histories

    @property
    def information_sets(self) -> int:
        """The number of decisions that the seats can tell apart, forced ones included."""
        return self._tree.information_sets

    @property
    def value(self) -> float:
        """Seat 0's expected reward."""
        return self.values[0]

    @property
    def nash_conv(self) -> float:
        """What best responses gain, summed over the seats. 0 at an equilibrium."""
        return max(sum(self.best_values) - sum(self.values), 0.0)

    def to_dict(self) -> dict[str, Any]:
        """The figures as plain data, as `--json` prints them."""
        figures = "value", "nash_conv", "values", "best_values", "samples", "histories"
        return {
            "game": self.game.name,
            "options": self.game.json_options(),
            "policy": self.name,
            "weights": self.weights,
            **{figure: getattr(self, figure) for figure in (*figures, "information_sets")},
        }

    def _listing(self) -> Listing:
        note = (
            f"{self.game!r} has {self.information_sets:,} information sets, "
            f"in {self.histories:,} histories."
        )
        if self.samples:
            note += (
                f" This is an estimate: the policy gives no probabilities, so each comes from "
                f"up to {self.samples:,} of its actions. Their noise tends to raise NashConv."
            )
        seats = enumerate(zip(self.values, self.best_values, strict=True))
        rows = [[str(seat), f"{value:+z.4f}", f"{best:+z.4f}"] for seat, (value, best) in seats]
        title = f"The NashConv of {self.weights or self.name} is {self.nash_conv:.4f}"
        return Listing(title, note, ["seat", "value", "with a best response"], rows)


def solve(game: str | Game, **options: Any) -> ExactResult:
    """Find the value and an equilibrium of a small two-player game.

    Args:
        game: A game or its name.
        **options: The game's options, such as `deck` and `max_cycles`.

    Returns:
        A result whose `value` is seat 0's expected reward, and whose `policy` is the equilibrium.

    Raises:
        AddamsError: If the game has more players, is too large, or needs more memory than is free.
    """
    game = addams_env.game(game, **options)
    if game.players != 2:
        raise AddamsError(
            f"only two-player games have one value to solve for, and this has {game.players} "
            "players; exact exploitability works at any table"
        )
    tree = tree_of(game, CHOICE_BYTES)
    return _measure(tree, "the equilibrium", equilibrium(tree), None)


def exploit_exactly(
    game: str | Game,
    policy: Any,
    *,
    samples: int = SAMPLES,
    seed: int = 0,
    threads: int | None = None,
    progress: OnProgress | None = None,
    **options: Any,
) -> ExactResult:
    """Measure a policy's NashConv over a game's whole tree, and find a best response to it.

    The first call walks the tree. Further calls on the same game reuse it, until a call on another.

    Args:
        game: A game or its name.
        policy: A policy, its name or its file. It plays every seat.
        samples: How often to ask it at each choice, if it gives no probabilities.
        seed: For those samples.
        threads: For a policy that is given by its name or file.
        progress: Called now and then with the questions that the policy has had, and their total.
        **options: The game's options, such as `deck` and `max_cycles`.

    Raises:
        AddamsError: If the game is too large, or needs more memory than is free.
    """
    game = addams_env.game(game, **options)
    samples = whole_number("samples", samples, 1, MAX_SAMPLES)
    rng = policy_rng(int(checked_seed(seed)))
    seated = Seated(*policy_of(policy, game, threads=threads), rng)
    tree = tree_of(game)
    result = _measure(tree, seated.name, *probe(tree, seated, samples, progress))
    return dataclasses.replace(result, weights=own_weights(policy, game))


def tree_of(game: Game, choice_bytes: int = 0) -> Tree:
    """The last is kept, so that measuring one policy after another walks it only once."""
    if (tree := LAST_TREE.get(game)) is None:
        LAST_TREE.clear()
        tree = LAST_TREE[game] = Tree(game, choice_bytes)
    return tree


def _measure(tree: Tree, name: str, probabilities: np.ndarray, samples: int | None) -> ExactResult:
    values, best_values, best_actions = tree.measure(probabilities)
    figures = values.tolist(), best_values.tolist(), samples
    return ExactResult(tree.game, name, *figures, tree, probabilities, best_actions)
