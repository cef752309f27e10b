"""`search-v2` and `champion-v2`: a game's `Planner`, with a learned value and a budget of nodes.

The worlds follow from the observation alone, so its probabilities are exactly how it plays.
"""

import dataclasses
import functools
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np
from numpy import ndarray

from addams_agents.games.catalog import knowledge_class, planner_of
from addams_agents.games.dispatch import by_tag, kernels_of
from addams_agents.planning.value import FEATURE, Value
from addams_agents.policies.stored import StoredPolicy
from addams_agents.policies.weights import FEATURE_INPUTS, Tensors, WeightsHeader
from addams_env import AddamsError, Cost, Game
from addams_env.engine import moves
from addams_env.engine.boards import on_board
from addams_env.engine.compile import inlined
from addams_env.engine.contract import WAIT, Play
from addams_env.engine.seeds import GOLDEN, mix
from addams_env.game import Code
from addams_env.runtime import arrays
from addams_env.runtime.binding import RowRange, Setup, bind
from addams_env.runtime.threads import checked_threads, share
from addams_env.support.checks import whole_number

MAX_NODES = 10**6
_MAX_QUICK_NODES = 1000
NODES = "nodes"  # the tensor that holds a file's own budget
_STEPS_PER_ROW = 64  # and one more for each node
_KERNELS = "search", "write_example"
search, write_example = map(by_tag, _KERNELS)


class Findings(NamedTuple):
    """One row for each decision."""

    probabilities: ndarray  # of each action
    values: ndarray  # the reward to expect after each action; NaN outside the mask

    @property
    def expected(self) -> ndarray:
        """The reward, if it plays as it found best."""
        return np.nansum(self.probabilities * self.values, axis=1)


class Examples(NamedTuple):
    """For each decision, a position for the value to learn about."""

    features: ndarray  # decisions x the planner's `feature_count`
    rewards: ndarray


class _Decisions(NamedTuple):
    """One row for each decision."""

    observations: ndarray
    masks: ndarray
    is_wanted: ndarray
    is_valid: ndarray  # filled in


class _Searcher(NamedTuple):
    """What one thread searches with."""

    tag: ndarray  # of the game's `Planner`
    space: Any  # that planner's own
    world: ndarray  # room for one state...
    observation: ndarray  # ...and for what it shows
    nodes: int
    salt: Any  # in the seeds of the worlds


def _search_rows(
    rows: RowRange,
    setup: Setup,
    searcher: _Searcher,
    given: _Decisions,
    found: Findings,
    examples: Examples | None,
) -> None:
    play, tag, space = Play(searcher.world[0], *setup), searcher.tag, searcher.space
    for row in range(rows.start, rows.stop):
        if not given.is_wanted[row]:
            continue
        seen, probabilities = given.observations[row], found.probabilities[row]
        seed, values = _seed_of(seen, searcher.salt), found.values[row]
        given.is_valid[row] = moves.imagine(play, seed, seen, searcher.observation)
        if given.is_valid[row] and moves.mask_of(play, 0)[0] != WAIT:
            search(tag, space, on_board(play), seen, searcher.nodes, probabilities, values)
            expected = _keep_to_mask(given.masks[row], probabilities, values)
            if examples is not None:
                examples.rewards[row] = write_example(tag, space, on_board(play), expected)
                for index in range(examples.features.shape[1]):
                    examples.features[row, index] = space.value.features[index]


@inlined
def _seed_of(observation: ndarray, salt: Any) -> Any:
    seed = salt
    for index in range(len(observation)):
        seed = seed * GOLDEN + np.uint64(observation[index])
    return mix(seed)


@inlined
def _keep_to_mask(mask: ndarray, probabilities: ndarray, values: ndarray) -> float:
    """Makes the probabilities add up to 1, and returns the reward to expect."""
    total, best = 0.0, WAIT
    for action in range(len(mask)):
        probabilities[action] *= mask[action] != 0
        total += probabilities[action]
        if mask[action] and (not mask[best] or values[action] > values[best]):
            best = action
    if total == 0:  # the caller's mask leaves out all that the search chose
        probabilities[best] = total = 1
    expected = 0.0
    for action in range(len(mask)):
        probabilities[action] /= total
        expected += probabilities[action] * values[action]
    return expected


@functools.cache
def _code_with(code: Code, planner: str) -> Code:
    """The card games share their code but not their planners, which each need a cache entry."""
    return dataclasses.replace(code, label=f"{code.label} {planner}")


class TreeSearch(StoredPolicy):
    """Samples from its solution, unless `deterministic`."""

    kinds = (FEATURE_INPUTS,)
    knows_rules = is_thread_safe = True
    nodes: int

    def __init__(
        self,
        game: Game,
        tensors: Mapping[str, ndarray],
        nodes: int | None = None,
        *,
        deterministic: bool = False,
        threads: int | None = None,
    ) -> None:
        self.threads, self._planner = checked_threads(threads), planner_of(game)
        self._value = Value.of(tensors, self._planner.row_count)
        if nodes is None:
            stored = tensors.get(NODES, np.zeros(0))
            nodes = stored.item() if stored.size == 1 else None
        self.nodes = whole_number("nodes", nodes, 1, MAX_NODES)
        self.cost = Cost.QUICK if self.nodes <= _MAX_QUICK_NODES else Cost.SEARCH
        budget = {NODES: np.array([self.nodes], np.int64)}
        super().__init__(game, {**tensors, **budget}, deterministic=deterministic)

    @classmethod
    def from_file(
        cls, game: Game, tensors: Tensors, header: WeightsHeader, **settings: Any
    ) -> Self:
        return cls(game, tensors, **settings)

    @classmethod
    def free_options(cls, game: Game, header: WeightsHeader, move: bool) -> set[str]:
        planner = knowledge_class(type(game)).planner
        return set(game.options) - set(
            planner.needed_options if planner and not move else ["players"]
        )

    def __call__(
        self, observations: ndarray, action_masks: ndarray, rng: np.random.Generator
    ) -> ndarray:
        return self._choose(self.probabilities(observations, action_masks), rng)  # with no check

    def probabilities(self, observations: ndarray, action_masks: ndarray) -> ndarray:
        """The probability of each action: float32, decisions x actions."""
        return self.search(observations, action_masks, fewest_actions=2).probabilities

    def action_values(self, observations: ndarray, action_masks: ndarray) -> ndarray:
        """The reward to expect after each action: float32, and NaN outside the mask."""
        return self.search(observations, action_masks).values

    def probabilities_and_values(self, observations: ndarray, action_masks: ndarray) -> Findings:
        return self.search(observations, action_masks)

    def search(
        self, observations: ndarray, action_masks: ndarray, *, fewest_actions: int = 1
    ) -> Findings:
        """Only decisions with `fewest_actions` or more are searched."""
        return self._search(observations, action_masks, fewest_actions, 0, None)

    def search_with_examples(
        self, observations: ndarray, action_masks: ndarray, seed: int
    ) -> tuple[Findings, Examples]:
        """For training. Each seed gives other worlds."""
        features = np.zeros((len(observations), self._planner.feature_count), FEATURE)
        examples = Examples(features, np.zeros(len(observations), np.float32))
        return self._search(observations, action_masks, 1, seed, examples), examples

    def _search(
        self,
        observations: ndarray,
        action_masks: ndarray,
        fewest_actions: int,
        salt: int,
        examples: Examples | None,
    ) -> Findings:
        game = self.game
        seen, masks = arrays.decisions(game, observations, action_masks)
        is_legal = masks != 0
        is_valid = game.observation_layout.contains(seen)
        if not is_valid.all():
            raise AddamsError(f"observation {np.argmin(is_valid)} is outside the space of {game!r}")
        is_wanted = is_legal[:, WAIT + 1 :].sum(axis=1) >= fewest_actions
        given = _Decisions(seen, masks, is_wanted, is_valid)
        found = Findings(*np.zeros((2, *masks.shape), np.float32))
        kind: Any = type(self._planner)
        code = _code_with(game.code, kind.search.__module__)
        tag, sources = kernels_of(kind, _KERNELS, code)
        loop, setup = bind(_search_rows, code, sources), (game.rules, game.max_cycles, None)

        def run(start: int, stop: int, thread: int) -> None:
            space = self._planner.workspace(self._value.for_thread(), self.nodes)
            scratch = np.empty(1, game.state_type), np.empty(seen.shape[1], np.int8)
            searcher = _Searcher(tag, space, *scratch, self.nodes, np.uint64(salt))
            loop(start, stop, thread, *setup, searcher, given, found, examples)

        share(run, len(seen), self.threads, _STEPS_PER_ROW + self.nodes, ())
        if not is_valid.all():
            row = np.argmin(is_valid)
            raise AddamsError(f"observation {row} is not a position of {game!r} in progress")
        unsearched = np.flatnonzero(~found.probabilities.any(axis=1))
        found.probabilities[unsearched, is_legal[unsearched].argmax(axis=1)] = 1
        found.values[~is_legal] = found.values[unsearched] = np.nan
        return found
