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
from addams_agents.solving.equilibrium import equilibrium
from addams_agents.solving.limits import estimate_histories
from addams_agents.solving.probing import probe
from addams_agents.solving.tree import Tree
from addams_env import AddamsError, Game
from addams_env.engine.seeds import checked_seed
from addams_env.seating.sampling import policy_rng
from addams_env.support.checks import whole_number

MAX_HISTORIES_TO_SOLVE = 10_000_000
MAX_SAMPLES = 10**6
SAMPLES = 256


@dataclass(frozen=True, repr=False, eq=False)
class ExactResult(Listed):
    """Of one policy in every seat. Values are expected rewards."""

    game: Game
    name: str
    values: list[float]  # of each seat
    best_values: list[float]  # of each seat, if it alone changes to a best response
    samples: int | None  # behind each estimated probability; None if nothing was estimated
    _tree: Tree
    _probabilities: np.ndarray  # choices x actions
    _best_actions: np.ndarray
    weights: str | None = None  # the user's file that was measured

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
    """A two-player game's `value` to seat 0, and an equilibrium as `policy`."""
    game = addams_env.game(game, **options)
    if game.players != 2:
        raise AddamsError(
            f"only two-player games have one value to solve for, and this has {game.players} "
            "players; exact exploitability works at any table"
        )
    estimate_histories(game, MAX_HISTORIES_TO_SOLVE)
    tree = tree_of(game)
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
    """A policy's `nash_conv`, and each seat's best response. `policy` may be a name.

    Where it gives no probabilities, it is asked `samples` times at each choice.
    """
    game = addams_env.game(game, **options)
    samples = whole_number("samples", samples, 1, MAX_SAMPLES)
    rng = policy_rng(int(checked_seed(seed)))
    seated = Seated(*policy_of(policy, game, threads=threads), rng)
    tree = tree_of(game)
    result = _measure(tree, seated.name, *probe(tree, seated, samples, progress))
    return dataclasses.replace(result, weights=own_weights(policy, game))


@functools.lru_cache(maxsize=1)
def tree_of(game: Game) -> Tree:
    """The last is kept, so that measuring one policy after another walks it only once."""
    tree_of.cache_clear()  # to make room
    return Tree(game)


def _measure(tree: Tree, name: str, probabilities: np.ndarray, samples: int | None) -> ExactResult:
    values, best_values, best_actions = tree.measure(probabilities)
    figures = values.tolist(), best_values.tolist(), samples
    return ExactResult(tree.game, name, *figures, tree, probabilities, best_actions)
