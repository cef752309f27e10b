"""A policy that looks up each decision by all that its seat has seen and done."""

from typing import Any, Self

import numpy as np
from numpy import ndarray

from addams_agents.policies import recall
from addams_agents.policies.network import sample_actions
from addams_agents.policies.weights import RECALL_INPUTS, Tensors, save_weights
from addams_env import AddamsError, Game, Node, Turns
from addams_env.engine.events import EVENT
from addams_env.seating.policy import require_fit
from addams_env.support.files import PathLike

_ROUNDING = 1e-4  # by which given probabilities may miss a sum of 1


def checked_probabilities(given: Any, masks: ndarray) -> ndarray:
    """Decisions x actions, with the rounding taken out."""
    given = np.asarray(given, np.float64)
    if given.shape != masks.shape:
        raise AddamsError(f"probabilities must have shape {masks.shape}, not {given.shape}")
    legal = given * masks
    sums = given.sum(axis=1), legal.sum(axis=1)
    if not ((given >= 0).all() and np.allclose(sums, 1, _ROUNDING)):
        raise AddamsError("probabilities must share 1 among each decision's legal actions")
    return legal / legal.sum(axis=1, keepdims=True)


class Tabular:
    """It holds a row of probabilities for each information set that has a choice."""

    def __init__(self, game: Game, recalls: ndarray, probabilities: ndarray) -> None:
        order = recalls.argsort()
        self.game, self._recalls, self._probabilities = game, recalls[order], probabilities[order]
        self._memory: dict[int, int] = {}  # each slot's recall

    @classmethod
    def from_tensors(cls, game: Game, tensors: Tensors) -> Self:
        kinds = {name: (tensor.dtype, tensor.shape) for name, tensor in tensors.items()}
        rows = tensors.get("recalls", np.zeros(0)).size
        if kinds != {
            "recalls": (recall.RECALL, (rows,)),
            "probabilities": (np.float64, (rows, len(game.action_names))),
            "max_cycles": (np.int64, ()),
        }:
            raise AddamsError("its tensors aren't those of a tabular policy")
        if (limit := tensors["max_cycles"]) != game.max_cycles:
            raise AddamsError(f"it was made for max_cycles {limit}, not {game.max_cycles}")
        return cls(game, tensors["recalls"], tensors["probabilities"])

    def save(self, path: PathLike, *, replace: bool = False) -> None:
        """The file's path is then a policy's name."""
        tensors = {
            "recalls": self._recalls,
            "probabilities": self._probabilities,
            "max_cycles": np.array(self.game.max_cycles, np.int64),
        }
        save_weights(path, self.game, RECALL_INPUTS, tensors, replace)

    def act(self, turns: Turns, rng: np.random.Generator) -> ndarray:
        rows, slots = np.arange(len(turns)), turns.slot.tolist()
        recalls = np.array([self._memory.get(slot, 0) for slot in slots], recall.RECALL)
        seats = [turns.seat(row) for row in rows[turns.is_first]]
        recalls[turns.is_first] = recall.first_recalls(np.array(seats))
        news = [turns.events(row) for row in range(len(turns))]
        events = np.frombuffer(b"".join(each.tobytes() for each in news), EVENT)
        recall.recall_events(recalls, rows.repeat([len(each) for each in news]), events)
        recall.recall_observations(recalls, rows, turns.observation)
        actions = sample_actions(self.look_up(recalls, turns.action_mask), rng)
        recall.recall_actions(recalls, rows, actions)
        self._memory.update(zip(slots, recalls.tolist(), strict=True))
        return actions

    def at(self, node: Node) -> dict[int, float]:
        """The probability of each legal action of the seat to act."""
        require_fit(self, node.game, "this tabular policy")
        if (seat := node.player) is None:
            raise AddamsError("no seat is to act at this node")
        memory, own = recall.first_recalls(np.array([seat])), np.zeros(1, np.int64)
        for decision, action in [*node.choices(seat), (node, None)]:
            events, (observation, mask) = decision.witnessed(seat), decision.observe(seat)
            recall.recall_events(memory, own.repeat(len(events)), events)
            recall.recall_observations(memory, own, observation[None])
            if action is not None:
                recall.recall_actions(memory, own, np.array([action]))
        chances = self.look_up(memory, mask[None])[0].tolist()
        return {action: chances[action] for action in node.moves}

    def look_up(self, recalls: ndarray, masks: ndarray) -> ndarray:
        """Decisions x actions."""
        probabilities = masks.astype(np.float64)
        rows = np.flatnonzero(masks.sum(axis=1) > 1)
        places = self._recalls.searchsorted(recalls[rows])
        if (places == len(self._recalls)).any() or (self._recalls[places] != recalls[rows]).any():
            raise AddamsError(f"this tabular policy knows only {self.game!r}, played from the deal")
        probabilities[rows] = self._probabilities[places]
        return checked_probabilities(probabilities, masks)

    def __repr__(self) -> str:
        return f"Tabular({self.game!r}, {len(self._recalls):,} choices)"
