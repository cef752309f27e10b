"""A policy that looks up each decision by all that its seat has seen and done."""

from typing import Any, Self

import numpy as np
from numpy import ndarray

from addams_agents.policies import recall
from addams_agents.policies.stored import StoredPolicy
from addams_agents.policies.weights import MAX_BYTES, RECALL_INPUTS, Tensors, WeightsHeader
from addams_env import AddamsError, Game, Node, Turns
from addams_env.engine.events import EVENT
from addams_env.seating.sampling import checked_probabilities
from addams_env.support.files import PathLike


class Tabular(StoredPolicy):
    """It holds a row of probabilities for each information set that has a choice."""

    kinds = (RECALL_INPUTS,)
    needs_history = True

    def __init__(self, game: Game, recalls: ndarray, probabilities: ndarray) -> None:
        order = recalls.argsort()
        self._recalls, self._probabilities = recalls[order], probabilities[order]
        if (self._recalls[1:] == self._recalls[:-1]).any():
            raise AddamsError("two of its information sets have the same hash, so no table fits")
        self._memory: dict[int, int] = {}  # each slot's recall
        tensors = {
            "recalls": self._recalls,
            "probabilities": self._probabilities,
            "max_cycles": np.array(game.max_cycles, np.int64),
        }
        super().__init__(game, tensors)

    @classmethod
    def from_file(
        cls, game: Game, tensors: Tensors, header: WeightsHeader, **settings: Any
    ) -> Self:
        kinds = {name: (tensor.dtype, tensor.shape) for name, tensor in tensors.items()}
        rows = tensors.get("recalls", np.zeros(0)).size
        if kinds != {
            "recalls": (recall.RECALL, (rows,)),
            "probabilities": (np.float64, (rows, len(game.action_names))),
            "max_cycles": (np.int64, ()),
        }:
            raise AddamsError("its tensors aren't those of a tabular policy")
        _require_length(tensors["max_cycles"].item(), game, "it")
        return cls(game, tensors["recalls"], tensors["probabilities"])

    def save(self, path: PathLike, *, replace: bool = False) -> None:
        """Write a file, whose path is then a name for this policy."""
        if (size := self._recalls.nbytes + self._probabilities.nbytes) > MAX_BYTES:
            raise AddamsError(f"this table has {size:,} bytes, and a file may have {MAX_BYTES:,}")
        super().save(path, replace=replace)

    def require_fit(self, game: Game, name: str) -> None:
        super().require_fit(game, name)
        _require_length(self.game.max_cycles, game, name)

    def act(self, turns: Turns, rng: np.random.Generator) -> ndarray:
        recalls = self._recalls_at(turns)
        actions = self._choose(self.recall_probabilities(recalls, turns.action_mask), rng)
        recall.recall_actions(recalls, np.arange(len(turns)), actions)
        self._memory.update(zip(turns.slot.tolist(), recalls.tolist(), strict=True))
        return actions

    def turn_probabilities(self, turns: Turns) -> ndarray:
        return self.recall_probabilities(self._recalls_at(turns), turns.action_mask)

    def at(self, node: Node) -> dict[int, float]:
        """The probability of each legal action of the seat to act."""
        self.require_fit(node.game, "this tabular policy")
        if (seat := node.player) is None:
            raise AddamsError("no seat is to act at this node")
        memory, own = recall.first_recalls(np.array([seat])), np.zeros(1, np.int64)
        for decision, action in [*node.choices(seat), (node, None)]:
            events, (observation, mask) = decision.witnessed(seat), decision.observe(seat)
            recall.recall_events(memory, own.repeat(len(events)), events)
            recall.recall_observations(memory, own, observation[None])
            if action is not None:
                recall.recall_actions(memory, own, np.array([action]))
        probabilities = self.recall_probabilities(memory, mask[None])[0].tolist()
        return {action: probabilities[action] for action in node.moves}

    def recall_probabilities(self, recalls: ndarray, masks: ndarray) -> ndarray:
        probabilities = masks.astype(np.float64)
        rows = np.flatnonzero(masks.sum(axis=1) > 1)
        places = self._recalls.searchsorted(recalls[rows])
        if (places == len(self._recalls)).any() or (self._recalls[places] != recalls[rows]).any():
            raise AddamsError(f"this tabular policy knows only {self.game!r}, played from the deal")
        probabilities[rows] = self._probabilities[places]
        return checked_probabilities(probabilities, masks)

    def _recalls_at(self, turns: Turns) -> ndarray:
        """Each seat's memory, with its news and its observation added."""
        _require_length(self.game.max_cycles, turns.game, "it")  # an environment's can be changed
        rows, slots = np.arange(len(turns)), turns.slot.tolist()
        recalls = np.array([self._memory.get(slot, 0) for slot in slots], recall.RECALL)
        seats = [turns.seat(row) for row in rows[turns.is_first]]
        recalls[turns.is_first] = recall.first_recalls(np.array(seats))
        news = [turns.events(row) for row in range(len(turns))]
        events = np.frombuffer(b"".join(each.tobytes() for each in news), EVENT)
        recall.recall_events(recalls, rows.repeat([len(each) for each in news]), events)
        recall.recall_observations(recalls, rows, turns.observation)
        return recalls

    def __repr__(self) -> str:
        return f"Tabular({self.game!r}, {len(self._recalls):,} choices)"


def _require_length(made_for: int, game: Game, name: str) -> None:
    """The best play depends on how soon the game is cut off."""
    if made_for != game.max_cycles:
        raise AddamsError(f"{name} was made for max_cycles {made_for}, not {game.max_cycles}")
