"""What a policy with memory is shown, and how its seats are kept apart."""

import inspect
import threading
import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

import numpy as np

from addams_env import catalog
from addams_env.errors import AddamsError
from addams_env.game import Game
from addams_env.runtime.table import Table
from addams_env.seating.policy import Policy, policy_rng
from addams_env.support.checks import whole_number
from addams_env.support.pickling import OwnsArrays

if TYPE_CHECKING:
    from typing_extensions import TypeIs

TableOf = Callable[[int], Table]  # a game's index, to a table with its position and its events
_SHUFFLE = -1  # no seed is negative, so no policy is given the generator that shuffles slots


class Referee:
    """Hears how a model answered for a policy. This one, the default, keeps no count."""

    def count_answer(self, is_valid: bool) -> None: ...

    def forfeit(self, game: int, seat: int) -> None:
        raise AddamsError("it forfeits, but only `evaluate` and `tournament` can end a game so")


class Turns:
    """Decisions to make, one a row. Rows come in the order of their slots."""

    def __init__(
        self,
        observation: np.ndarray,
        action_mask: np.ndarray,
        slot: np.ndarray,
        is_first: np.ndarray,
        look_up: Callable[[int], tuple[Table, bool]],
        referee: Referee,
        games: np.ndarray,
    ) -> None:
        self.observation, self.action_mask = observation, action_mask
        self.slot = slot  # the same small integer all through one seat's game
        self.is_first = is_first  # the slot has a new game, so clear its memory
        self._look_up: Callable[[int], tuple[Table, bool]] | None = look_up
        self._referee, self._games = referee, games

    def __len__(self) -> int:
        return len(self.slot)

    @property
    def game(self) -> Game:
        """The `Game` being played, without any starting position: that may hold hidden cards."""
        game = self._table(0)[0].game
        return game if game.position is None else catalog.game(game, position=None)

    def rulebook(self, row: int = 0) -> str:
        """The rules in words, for the options in play and that row's board."""
        return self._table(row)[0].game_on_board.checked_rulebook()

    def board(self, row: int) -> int:
        """The row's index for `game.on_board`."""
        return self._table(row)[0].board

    def seat(self, row: int) -> int:
        """The number by which events and text name this row's own seat."""
        return self._table(row)[0].player

    def events(self, row: int) -> np.ndarray:
        """What the seat has witnessed since its last turn. A `value` that it didn't see is -1."""
        table, is_first = self._table(row)
        return table.witnessed(table.player, since_deal=is_first)

    def text(self, row: int) -> str:
        """Those events in words, and then the table as the seat sees it."""
        table, is_first = self._table(row)
        return table.text(table.player, since_deal=is_first)

    def view(self, row: int) -> Any:
        """The table as the seat sees it, without the events."""
        table = self._table(row)[0]
        return table.view(table.player)

    def count_answer(self, is_valid: bool) -> None:
        """Report that a model answered for the policy. Results count these."""
        self._referee.count_answer(bool(is_valid))

    def forfeit(self, row: int) -> None:
        """Give up that row's game. `act` must still return a legal action for it."""
        seat = self.seat(row)
        self._referee.forfeit(int(self._games[row]), seat)

    def _table(self, row: int) -> tuple[Table, bool]:
        if self._look_up is None:
            raise AddamsError("these turns are over: ask for events and text inside act()")
        return self._look_up(whole_number("row", row, 0, len(self) - 1))


class MemoryPolicy(Protocol):
    """A policy with `act(turns, rng)`, which keeps a memory for each of `turns.slot`."""

    def act(self, turns: Turns, rng: np.random.Generator) -> np.ndarray: ...


AnyPolicy = Policy | MemoryPolicy


def has_memory(policy: Any) -> bool:
    """A callable may have an `act` for some other purpose, so there it must take `turns` first."""
    act = getattr(policy, "act", None)
    if not callable(act) or inspect.isclass(policy):
        return False
    return not callable(policy) or next(iter(inspect.signature(act).parameters), "") == "turns"


def is_policy(thing: Any) -> "TypeIs[AnyPolicy]":
    return (callable(thing) and not inspect.isclass(thing)) or has_memory(thing)


class _Lease(OwnsArrays):
    """A run of one policy's slots. While it lives, no other game in this process gets them."""

    _living: ClassVar[weakref.WeakSet["_Lease"]] = weakref.WeakSet()
    _lock = threading.Lock()
    slots: np.ndarray  # games x seats

    def __init__(self, policy: Any, shuffled: np.ndarray) -> None:
        self.policy, self.start = policy, 0
        self.has_chosen = np.zeros(shuffled.shape, np.bool_)
        with self._lock:
            others = (lease for lease in self._living if lease.policy is policy)
            for start, size in sorted((lease.start, lease.slots.size) for lease in others):
                if start < self.start + shuffled.size:
                    self.start = max(self.start, start + size)
            self.slots = self.start + shuffled
            self._living.add(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        with self._lock:
            self._living.add(self)


class Slots:
    """Gives each seat of `size` games a slot, in an order that follows from `seed` one way."""

    def __init__(self, size: int, players: int, seed: Any) -> None:
        self._shape, self._seed = (size, players), seed
        self._leases: list[_Lease] = []

    def start(self, games: Any) -> None:
        """Those games begin again, so each seat's next turn is its first."""
        for lease in self._leases:
            lease.has_chosen[games] = False

    def bind(
        self,
        policy: Any,
        games: np.ndarray,
        seats: np.ndarray,
        table_of: TableOf,
        referee: Referee | None = None,
    ) -> Policy:
        """A policy with memory as a plain one, for one decision of those seats in those games."""
        lease = self._lease(inspect.unwrap(policy))
        order = lease.slots[games, seats].argsort()
        asked = games[order], seats[order]

        def plain(observations: np.ndarray, masks: np.ndarray, rng: np.random.Generator) -> Any:
            is_first = ~lease.has_chosen[asked]
            lease.has_chosen[asked] = True
            turns = Turns(
                observations.take(order, 0),
                masks.take(order, 0),
                lease.slots[asked],
                is_first.copy(),
                lambda row: (table_of(int(asked[0][row])), bool(is_first[row])),
                referee or Referee(),
                asked[0],
            )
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

    def bind_at(self, policy: Any, table: Table) -> Policy:
        """As `bind`, for the seat to act at one table that keeps events."""
        return self.bind(policy, np.array([0]), np.array([table.player]), lambda _: table)

    def _lease(self, policy: Any) -> _Lease:
        for lease in self._leases:
            if lease.policy is policy:
                return lease
        shuffled = policy_rng(_SHUFFLE, self._seed).permutation(self._shape[0] * self._shape[1])
        self._leases.append(_Lease(policy, shuffled.reshape(self._shape)))
        return self._leases[-1]


class Replays(OwnsArrays):
    """The actions of a batch's games. A game is played again, with events, only when asked for."""

    def __init__(self, game: Game, size: int) -> None:
        self._game = game
        self._seeds = np.zeros(size, np.uint64)
        self._lengths = np.zeros(size, np.int64)
        self._actions = np.zeros((size, 1), np.min_scalar_type(len(game.action_names)))
        self._tables: dict[int, Table] = {}

    def start(self, games: np.ndarray, seeds: np.ndarray) -> None:
        self._seeds[games], self._lengths[games] = seeds, 0
        for game in games.tolist() if self._tables else ():
            self._tables.pop(game, None)

    def note(self, games: np.ndarray, actions: Any) -> None:
        lengths = self._lengths[games]
        if lengths.max() == self._actions.shape[1]:
            self._actions = np.hstack([self._actions, self._actions])
        self._actions[games, lengths] = actions
        self._lengths[games] = lengths + 1

    def table(self, game: int) -> Table:
        if game not in self._tables:
            self._tables[game] = Table(self._game, events=True)
            self._tables[game].reset(self._seeds[game])
        table = self._tables[game]
        for action in self._actions[game, len(table.actions) : self._lengths[game]].tolist():
            table.step(action)
        return table
