"""A trained network as a policy, run by Numba: no torch, and no dependence on batch size.

The layers are `trunk.N` (with ReLU) and then `head`. On observations, the head gives each
action's logit. On clues, the trunk sees the summary, and the head also gives a weight for each
clue; an action's weighted clues are added to its logit.
"""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy import ndarray

from addams_agents.errors import NotFiniteError
from addams_agents.games.catalog import knowledge_class
from addams_agents.policies.clues import FEATURE_UNIT, ClueReader
from addams_agents.policies.sparse import add_product, padded
from addams_agents.policies.stored import StoredPolicy
from addams_agents.policies.weights import ALIGNED_INPUTS, Tensors, WeightsHeader
from addams_env import AddamsError, Cost, Game
from addams_env.engine.compile import compiled, inlined, kernel
from addams_env.engine.compile.pipeline import SeparateArrays
from addams_env.engine.compile.vectors import LANES
from addams_env.engine.fields import span_of
from addams_env.runtime import arrays
from addams_env.runtime.threads import checked_threads, scratch, share

_STEPS_PER_ROW = 32


def _dot(first: ndarray, second: ndarray) -> float:
    total = np.float32(0)
    for index in range(len(first)):
        total += first[index] * second[index]
    return float(total)


_dot = kernel(_dot, fastmath={"reassoc", "contract"}, forceinline=True)


@inlined
def _list_nonzero(values: ndarray, start: int, stop: int, places: ndarray) -> int:
    """List where those values aren't 0, with no branch to guess. Returns how many."""
    found = 0
    for place in range(start, stop):
        places[found] = place
        found += values[place] != 0
    return found


@inlined
def _run_trunk(
    sizes: ndarray, parameters: ndarray, values: ndarray, places: ndarray, factors: ndarray
) -> None:
    """`values[0]` holds the inputs. Each layer is its biases, then a row of weights an input."""
    at = 0
    for layer in range(1, len(sizes)):
        inputs, width = sizes[layer - 1], sizes[layer] + -sizes[layer] % LANES
        after, biases = values[layer, :width], parameters[at:]
        for unit in range(width):
            after[unit] = biases[unit]
        add_product(values[layer - 1, :inputs], parameters[at + width :], after, places, factors)
        at += (1 + inputs) * width
        for unit in range(width):
            after[unit] = max(after[unit], np.float32(0))


# fmt: off
def _probabilities(
    start: int, stop: int, slot: int, inputs: ndarray, unit: float, masks: ndarray,
    sizes: ndarray, parameters: ndarray, head: ndarray, head_biases: ndarray, out: ndarray,
    all_values: ndarray, all_clue_weights: ndarray, all_places: ndarray,
) -> None:
    values, clue_weights, places = all_values[slot], all_clue_weights[slot], all_places[slot]
    actions, clues = masks.shape[1], len(head_biases) - masks.shape[1]
    for row in range(start, stop):
        given, probabilities = inputs[row], out[row]
        for index in range(sizes[0]):
            values[0, index] = given[index] * unit
        _run_trunk(sizes, parameters, values, places, values[len(sizes)])  # a row to work in
        hidden = values[len(sizes) - 1, : sizes[-1]]
        for clue in range(clues):
            clue_weights[clue] = head_biases[actions + clue] + _dot(hidden, head[actions + clue])
        for action in range(actions):
            probabilities[action] = 0
        legal, highest = _list_nonzero(masks[row], *span_of(masks[row]), places), -np.inf
        for index in range(legal):
            action = places[index]
            logit = head_biases[action] + _dot(hidden, head[action])
            at = sizes[0] + action * clues
            for clue in range(clues):
                logit += clue_weights[clue] * unit * given[at + clue]
            probabilities[action] = logit
            highest = max(highest, probabilities[action])
        total = 0.0
        for index in range(legal):
            probabilities[places[index]] = np.exp(probabilities[places[index]] - highest)
            total += probabilities[places[index]]
        for index in range(legal):
            probabilities[places[index]] /= total
        if not total > 0:
            for action in range(actions):
                probabilities[action] = np.nan
# fmt: on


def input_reader(game: Game, inputs: str, threads: int) -> Any:
    """What turns observations into a network's int8 inputs. None if it takes them as they are."""
    if inputs == "observation":
        return None
    if inputs != ALIGNED_INPUTS:
        return ClueReader(game, threads, inputs)
    if (aligned := knowledge_class(type(game)).aligned) is None:
        raise AddamsError(f"{game.name} has no piles to align; choose the network fields")
    return aligned(game)


class Network(StoredPolicy):
    """Samples its actions, unless `deterministic`."""

    kinds = "observation", ALIGNED_INPUTS, "clues-v1", "clues-v2"
    cost, is_thread_safe = Cost.QUICK, True

    def __init__(
        self,
        game: Game,
        inputs: str,
        tensors: Mapping[str, ndarray],
        *,
        deterministic: bool = False,
        threads: int | None = None,
    ) -> None:
        floats = {name: tensor.astype(np.float32) for name, tensor in tensors.items()}
        super().__init__(game, floats, deterministic=deterministic)
        self.kind = inputs
        self.threads = checked_threads(threads)
        reader = input_reader(game, inputs, self.threads)
        self._reader = reader
        self.knows_rules = inputs.startswith("clues")
        self._clues = reader.clue_count if reader else 0
        sizes = [reader.summary_size if reader else game.observation_layout.size]
        blocks = []
        for layer in range(len(tensors) // 2 - 1):
            weights, biases = self._layer(f"trunk.{layer}", sizes[-1])
            sizes.append(len(biases))
            blocks.append(padded(np.vstack([biases, weights.T])).ravel())
        self._head = self._layer("head", sizes[-1])
        if not blocks or len(self._head[1]) != len(game.action_names) + self._clues:
            raise AddamsError("its layers don't fit the game's actions")
        self._sizes, self._parameters = np.array(sizes, np.int64), np.concatenate(blocks)

    @classmethod
    def from_file(
        cls, game: Game, tensors: Tensors, header: WeightsHeader, **settings: Any
    ) -> Self:
        if any(tensor.dtype != np.float32 for tensor in tensors.values()):
            raise AddamsError("its layers must be float32")
        del settings["nodes"]
        return cls(game, header.inputs, without_spare_actions(tensors, header, game), **settings)

    @classmethod
    def free_options(cls, game: Game, header: WeightsHeader, move: bool) -> set[str]:
        """A network fits every value of what it observes, but clues have a part for each seat."""
        if header.inputs == "observation":
            return set(game.options if move else game.observed_options)
        if move:
            return set(game.options) - {"players"}
        return knowledge_class(type(game)).free_options(header.fit.options)

    def probabilities(self, observations: ndarray, action_masks: ndarray) -> ndarray:
        """Of each action: float32, decisions x actions."""
        inputs, masks = arrays.decisions(self.game, observations, action_masks)
        if self._reader:
            inputs = self._reader.features(inputs, masks)
        out = np.empty(masks.shape, np.float32)
        unit = np.float32(1 / FEATURE_UNIT if self._reader else 1)
        args = inputs, unit, masks, self._sizes, self._parameters, *self._head, out
        threads = self.threads
        widest = max(masks.shape[1], *self._sizes.tolist()) + LANES
        values = scratch(threads, (len(self._sizes) + 1, widest), np.float32)
        places = scratch(threads, (widest,), np.int64)
        clue_weights = scratch(threads, (self._clues,), np.float32)
        loop = compiled(_probabilities, pipeline=SeparateArrays)
        share(loop, len(masks), threads, _STEPS_PER_ROW, (*args, values, clue_weights, places))
        overflowed = np.isnan(out[:, 0])  # then so is the whole row
        if overflowed.any() and masks[overflowed].any():
            raise NotFiniteError("the network's weights are so large that its outputs overflow")
        return out

    def __call__(
        self, observations: ndarray, action_masks: ndarray, rng: np.random.Generator
    ) -> ndarray:
        return self._choose(self.probabilities(observations, action_masks), rng)  # with no check

    def _layer(self, name: str, inputs: int) -> tuple[ndarray, ndarray]:
        weights, biases = (self.tensors.get(f"{name}.{part}") for part in ("weight", "bias"))
        if weights is None or biases is None or weights.shape != (*biases.shape, inputs):
            raise AddamsError(f"layer {name} is missing or has the wrong shape")
        if biases.ndim != 1 or not (np.isfinite(weights).all() and np.isfinite(biases).all()):
            raise NotFiniteError(f"layer {name} holds values that aren't finite numbers")
        return np.ascontiguousarray(weights), biases


def without_spare_actions(tensors: Tensors, header: WeightsHeader, game: Game) -> Tensors:
    """A network on clues that fits many boards has outputs for the actions of the largest."""
    knowledge, actions = knowledge_class(type(game)), len(game.action_names)
    if not (header.inputs.startswith("clues") and knowledge.fits_many_boards(header.fit.options)):
        return tensors
    clues = len(knowledge.clues) + len(knowledge.more_clues) * (header.inputs == "clues-v2")
    head = {name: t for name, t in tensors.items() if name.startswith("head.") and t.ndim}
    return tensors | {name: np.delete(t, np.s_[actions:-clues], 0) for name, t in head.items()}
