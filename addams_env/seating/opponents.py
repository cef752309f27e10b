"""The policies around a learner: who sits where, and what they choose."""

import copy
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from addams_env.engine.compile import compiled, inlined
from addams_env.engine.contract import NOBODY
from addams_env.engine.seeds import checked_seed, child_seed
from addams_env.errors import AddamsError
from addams_env.game import Game
from addams_env.runtime import arrays
from addams_env.runtime.compiled_policy import is_compiled_for
from addams_env.runtime.table import Table
from addams_env.seating.policy import (
    AnyPolicy,
    BasePolicy,
    Policy,
    as_policy,
    is_policy,
    random_policy,
)
from addams_env.seating.sampling import policy_rng
from addams_env.seating.slots import Seen, Slots, TableOf
from addams_env.support.checks import quoted, whole_number
from addams_env.support.pickling import OwnsArrays

# What each opposing seat draws from at each deal. None is random play.
Pool = AnyPolicy | Sequence[AnyPolicy] | None


class Opponents(OwnsArrays):
    """The other seats of `size` games. The learner sits in `seat`, or in one drawn at each deal."""

    def __init__(self, game: Game, size: int, pool: Pool, seat: int | None) -> None:
        self._game = game
        self.fixed_seat = self.checked_seat(seat)
        self.learner_seats = np.zeros(size, np.int64)
        self._policies: list[BasePolicy] = []  # the pool, and any that are still finishing games
        self._seated = np.full((size, game.players), NOBODY, np.int64)  # indices into those
        self._slots = Slots(size, game.players, 0)
        self.set_pool(pool)
        self.reseed([checked_seed(None)])

    def checked_seat(self, seat: int | None) -> int | None:
        return None if seat is None else whole_number("seat", seat, 0, self._game.players - 1)

    def set_pool(self, pool: Pool) -> None:
        """Change the pool for games yet to be dealt. Games in progress keep their opponents."""
        policies = self._checked(pool)
        seated = (p for index, p in enumerate(self._policies) if index in self._seated)
        kept = {id(policy.original): policy for policy in [*policies, *seated]}
        place = {key: index for index, key in enumerate(kept)}
        moved = [*(place.get(id(policy.original), NOBODY) for policy in self._policies), NOBODY]
        self._seated = np.array(moved)[self._seated]
        self._pool = np.array([place[id(policy.original)] for policy in policies])
        self._policies = first, *more = list(kept.values())
        self._are_leaving = len(more) > self._pool.max()  # some only finish their games
        self.have_memory = any(policy.has_memory for policy in self._policies)
        # The engine can play these by itself: at random, or as a batch's `others`.
        self.are_random = not more and first is random_policy
        self.are_compiled = self.are_random or (not more and is_compiled_for(first, self._game))
        self.as_others = first if self.are_compiled and not self.are_random else None

    def reseed(self, seeds: Any) -> None:
        self._seeds = seeds
        self._rng: np.random.Generator | None = None  # slow to make and to copy, so made on demand

    def take_seats(self, games: np.ndarray, seeds: np.ndarray, seat: int | None = None) -> None:
        """Seat the games that were just dealt from `seeds`, with the learner in `seat` if given."""
        compiled(_draw_seats)(games, seeds, self._pool, self.learner_seats, self._seated)
        if self._are_leaving and self._seated.max() <= self._pool.max():
            self.set_pool([self._policies[index] for index in self._pool])  # which drops the rest
        seat = self.fixed_seat if seat is None else seat
        if seat is not None:
            self.learner_seats[games] = seat
        if len(games) == len(self._seated):
            self._slots = Slots(len(games), self._game.players, seeds[0])
        else:
            self._slots.start(games)

    def choose(
        self, games: np.ndarray, seats: np.ndarray, seen: Seen, table_of: TableOf
    ) -> np.ndarray:
        """The action of one seat in each game. A policy is asked once, about all of its rows."""
        if not self.have_memory:  # short cuts, for when all rows have the same policy
            if len(self._policies) == 1:
                return self._ask(self._policies[0], *seen)
            if len(games) == 1:
                return self._ask(self._policies[self._seated[games[0], seats[0]]], *seen)
        indices, actions = self._seated[games, seats], np.empty(len(games), np.int64)
        for index in np.bincount(indices).nonzero()[0].tolist():
            policy, rows = self._policies[index], (indices == index).nonzero()[0]
            plain: Policy = policy
            if policy.has_memory:
                plain = self._slots.bind(policy, games[rows], seats[rows], table_of)
            actions[rows] = self._ask(plain, seen[0].take(rows, 0), seen[1].take(rows, 0))
        return actions

    def choose_at(self, table: Table) -> int:
        """The action of the seat to act, where there is only one game."""
        policy = self._policies[self._seated.item(table.player)]
        plain = self._slots.bind_at(policy, table) if policy.has_memory else policy
        observation, mask = table.observe(table.player)
        return self._ask(plain, observation[None], mask[None]).item()

    def clone(self) -> Self:
        """A copy that shares only the policies without memory."""
        if self.have_memory:
            return copy.deepcopy(self, {id(p): p for p in self._policies if not p.has_memory})
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__, _rng=copy.deepcopy(self._rng))
        twin.learner_seats, twin._seated = self.learner_seats.copy(), self._seated.copy()
        return twin

    def _ask(self, policy: Policy, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        if self._rng is None:
            self._rng = policy_rng(*self._seeds)
        actions = policy(observations, masks, self._rng)
        return arrays.integers("an opponent's actions", actions, len(masks))

    def _checked(self, pool: Pool) -> list[BasePolicy]:
        given = random_policy if pool is None else pool
        policies: list[Any] = list(given) if isinstance(given, list | tuple) else [given]
        if not policies or not all(map(is_policy, policies)):
            raise AddamsError(
                f"opponents must be a policy or a list of policies, not {quoted(pool)}; "
                "addams_agents.load_policy turns a name into a policy, and sb3_policy an SB3 model"
            )
        policies = list(map(as_policy, policies))
        for policy in policies:
            policy.require_fit(self._game, "an opponent")
        return policies


@inlined
def _pick(seed: Any, index: int, choices: int) -> Any:
    return np.int64(child_seed(seed, index) >> np.uint64(1)) % choices


@inlined
def learner_seat(seed: Any, players: int) -> Any:
    return _pick(seed, 0, players)


def _draw_seats(
    games: np.ndarray, seeds: np.ndarray, pool: np.ndarray, learners: np.ndarray, seated: np.ndarray
) -> None:
    players = seated.shape[1]
    for row in range(len(games)):
        learners[games[row]] = learner_seat(seeds[row], players)
        for seat in range(players):
            seated[games[row], seat] = pool[_pick(seeds[row], 1 + seat, len(pool))]
