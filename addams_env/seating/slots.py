"""Memory slots, which keep apart the seats that one policy with memory plays."""

import threading
import weakref
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from addams_env.runtime.viewable import Viewable
from addams_env.seating.policy import BasePolicy, Policy
from addams_env.seating.sampling import policy_rng
from addams_env.seating.turns import Referee, Turns
from addams_env.support.pickling import OwnsArrays

TableOf = Callable[[int], Viewable]  # from a game's index; it has its position and its events
Seen = tuple[np.ndarray, np.ndarray]  # observations and masks
_SHUFFLE = -1  # no seed is negative, so no policy is given the generator that shuffles slots


class _SlotRange(OwnsArrays):
    """A run of one policy's slots. While it lives, no other game in this process gets them."""

    _living: ClassVar[weakref.WeakSet["_SlotRange"]] = weakref.WeakSet()
    _lock = threading.Lock()
    slots: np.ndarray  # games x seats

    def __init__(self, policy: Any, shuffled: np.ndarray) -> None:
        self.policy, self.start = policy, 0
        self.has_chosen = np.zeros(shuffled.shape, np.bool_)
        with self._lock:
            others = (each for each in self._living if each.policy is policy)
            for start, size in sorted((each.start, each.slots.size) for each in others):
                if start < self.start + shuffled.size:
                    self.start = max(self.start, start + size)
            self.slots = self.start + shuffled
            self._living.add(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        with self._lock:
            self._living.add(self)

    def turns(
        self, asked: Any, seen: Seen, table_of: TableOf, referee: Referee | None = None
    ) -> Turns:
        """`asked` is the games and the seats."""
        games, is_first = asked[0], ~self.has_chosen[asked]

        def look_up(row: int) -> tuple[Viewable, bool]:
            return table_of(int(games[row])), bool(is_first[row])

        return Turns(
            *seen, self.slots[asked], is_first.copy(), look_up, referee or Referee(), games
        )


class Slots:
    """Gives each seat of `size` games a slot, in an order that follows from `seed` one way."""

    def __init__(self, size: int, players: int, seed: Any) -> None:
        self._shape, self._seed = (size, players), seed
        self._ranges: list[_SlotRange] = []

    def start(self, games: Any) -> None:
        """Those games begin again, so each seat's next turn is its first."""
        for each in self._ranges:
            each.has_chosen[games] = False

    def bind(
        self,
        policy: BasePolicy,
        games: np.ndarray,
        seats: np.ndarray,
        table_of: TableOf,
        referee: Referee | None = None,
    ) -> Policy:
        """A policy with memory as a plain one, for one decision of those seats in those games."""
        own = self._range_of(policy.original)
        order = own.slots[games, seats].argsort()
        asked = games[order], seats[order]

        def plain(observations: np.ndarray, masks: np.ndarray, rng: np.random.Generator) -> Any:
            seen = observations.take(order, 0), masks.take(order, 0)
            turns = own.turns(asked, seen, table_of, referee)
            own.has_chosen[asked] = True
            try:
                answer = np.asarray(policy.act(turns, rng))
            finally:
                turns._look_up = None
            if answer.shape != order.shape:
                return answer  # for the caller to refuse, as it would a plain policy's
            actions = np.empty_like(answer)
            actions[order] = answer
            return actions

        return plain

    def bind_at(self, policy: BasePolicy, table: Viewable) -> Policy:
        """As `bind`, for the seat to act at one table that keeps events."""
        return self.bind(policy, np.array([0]), np.array([table.player]), lambda _: table)

    def turn_at(self, policy: BasePolicy, table: Viewable) -> Turns:
        """What `bind_at` would show the policy."""
        asked, (observation, mask) = ([0], [table.player]), table.observe(table.player)
        seen = observation[None], mask[None]
        return self._range_of(policy.original).turns(asked, seen, lambda _: table)

    def _range_of(self, policy: Any) -> _SlotRange:
        for each in self._ranges:
            if each.policy is policy:
                return each
        shuffled = policy_rng(_SHUFFLE, self._seed).permutation(self._shape[0] * self._shape[1])
        self._ranges.append(_SlotRange(policy, shuffled.reshape(self._shape)))
        return self._ranges[-1]
