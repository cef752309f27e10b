"""`Table`: one game, with the least overhead a call. The single-game adapters are built on it."""

import functools
import operator
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy import empty

from addams_env import catalog, position
from addams_env.engine.contract import MAX_PLAYERS, NOBODY, PLAYING, TRUNCATED, WON
from addams_env.engine.events import EVENT
from addams_env.engine.seeds import checked_seed, signed_seed
from addams_env.errors import AddamsError
from addams_env.game import Game, agent_name
from addams_env.options import MAX_CYCLES_LIMIT
from addams_env.rendering import watching
from addams_env.runtime.batch import MAX_GAMES, Batch
from addams_env.runtime.loading import load_position
from addams_env.runtime.logs import logged
from addams_env.runtime.table_calls import ILLEGAL, SEAT_BITS, STATUS_BIT, calls_for
from addams_env.runtime.viewable import Happening, Viewable
from addams_env.support.checks import quoted, whole_number
from addams_env.support.files import PathLike

_NO_EVENTS = np.zeros(0, EVENT)
_INT8, _FLOAT32 = np.dtype(np.int8), np.dtype(np.float32)  # quicker than their types, in `empty`


class Table(Viewable):
    """One game, played one action at a time. Call `reset` first.

    A step that raises an error changes nothing, even after Ctrl-C.

    Args:
        game: The name of a game, or a `Game` with your options.
        events: Whether to keep what happens between decisions.

    Attributes:
        player: The seat that acts next.
        is_playing: Whether a game is in progress.
        terminated: Whether the game has been won.
        truncated: Whether the game has reached `max_cycles`.
        actions: The actions of this game so far.
    """

    def __init__(self, game: str | Game, *, events: bool = False) -> None:
        self._keeps_events = bool(events)
        self._take_up(catalog.game(game))
        self.player = 0  # the seat to act
        self.is_playing = self.terminated = self.truncated = False
        self.actions: list[int] = []  # of this game so far
        self._hold(np.zeros(1, self._game.state_type))
        self._is_dealt = False
        self._history: list[Happening] = []
        self._earlier_seeds: tuple[tuple[int, int], ...] = ()  # each with the actions at its end
        self._loaded: position.Position | None = None  # where `actions` began, if not at a deal

    @classmethod
    def from_dict(
        cls, data: dict[str, Any], *, seed: int | None = None, events: bool = False
    ) -> Self:
        """Make a table at a position. docs/positions.md gives the format.

        Args:
            data: A whole position from `to_dict`, or a part of one that you have typed.
            seed: It deals whatever the position leaves out, and decides later spins and shuffles.
                By default it is the position's own.
            events: Whether to keep what happens between decisions.
        """
        if not isinstance(data, dict):
            raise AddamsError(f"from_dict takes a dict, not {quoted(data)}; see Table.from_file")
        return cls._at(data, seed, events)

    @classmethod
    def from_file(cls, path: PathLike, *, seed: int | None = None, events: bool = False) -> Self:
        """As `from_dict` with this `seed`, but from the TOML or `.json` file at `path`."""
        return cls._at(path, seed, events)

    @classmethod
    def _at(cls, source: PathLike | dict[str, Any], seed: int | None, events: bool) -> Self:
        game, start, own_seed = load_position(source)
        table = cls(game, events=events)
        table._rules = game.rules_from(start)
        table.reset(own_seed if seed is None else seed)
        table._rules, table._loaded = game.rules, start
        return table

    def to_dict(self) -> dict[str, Any]:
        """Return the whole position as plain data, with its game, seed and hidden cards."""
        return position.describe(self.game_on_board, self._dealt_states()[0])

    @property
    def dealt_by(self) -> Game:
        """The game in which `seed` and `actions` lead here. It starts at any loaded position."""
        return catalog.game(self._game, position=self._loaded) if self._loaded else self._game

    @property
    def game(self) -> Game:
        return self._game

    @game.setter
    def game(self, game: Game) -> None:
        fixed = operator.attrgetter("fit", "code", "position")
        if not isinstance(game, Game) or fixed(game) != fixed(self._game):
            raise AddamsError("on an existing table, only max_cycles can change")
        self._take_up(game)

    @property
    def keeps_events(self) -> bool:
        return self._keeps_events

    @property
    def seed(self) -> int:
        """The seed that dealt this game."""
        return int(self._dealt_states()["seed"][0])

    @property
    def winner(self) -> int | None:
        """The seat that has won, or None."""
        return int(self._states["winner"][0]) if self.terminated else None

    @property
    def events(self) -> np.ndarray:
        """What happened in the last step or in the deal. It is empty without `events=True`."""
        return (self._history[-1][1] if self._history else _NO_EVENTS).copy()  # clones share it

    def latest_events(self, count: int) -> np.ndarray:
        """The last `count` events of this game, or as many as there are."""
        pieces: list[bytes] = []  # NumPy would join records field by field
        found = 0
        for _, events in reversed(self._history):
            if found >= count:
                break
            pieces.append(events.tobytes())
            found += len(events)
        return np.frombuffer(b"".join(pieces[::-1]), EVENT)[max(found - count, 0) :]

    def reset(self, seed: int | None = None) -> None:
        """Start the game of `seed`. Without one, the seed follows from the last game's."""
        is_next = seed is None and self._is_dealt
        number = signed_seed(0 if is_next else seed)
        self._is_dealt = self.is_playing = False  # until the deal is whole
        self.actions, self._history, self._loaded, self._earlier_seeds = [], [], None, ()
        if self._keeps_events:
            standing = self._logged(self._calls.reset, None, is_next, number)
        else:
            standing = self._calls.reset(
                self._states, self._rules, self._limit, None, is_next, number
            )
        self._is_dealt = True
        self._stand(standing >> STATUS_BIT, standing & SEAT_BITS)

    def step(self, action: Any) -> None:
        """Play `action` for the seat `player`."""
        if not self.is_playing:
            raise AddamsError("no game is in progress: call reset()")
        number = action
        if type(action) is not int or action < 0 or action >= self._action_count:
            number = self._number(action)
        before, played = self._bytes.tobytes(), len(self.actions)
        try:
            if self._keeps_events:
                standing = self._logged(self._calls.step, self.player, number)
            else:
                standing = self._calls.step(self._states, self._rules, self._limit, None, number)
            if standing == ILLEGAL:
                raise self.illegal_action(action, self.player)
            self.actions.append(number)
            if standing < MAX_PLAYERS:
                self.player = standing
            else:
                self._stand(standing >> STATUS_BIT, standing & SEAT_BITS)
        except BaseException:
            self._restore(before)
            del self.actions[played:], self._history[1 + played :]
            self._read_status()
            raise

    def is_action(self, action: Any) -> bool:
        """Whether it is in the action space at all."""
        return self._number(action) != ILLEGAL

    def allows(self, action: Any, seat: int) -> bool:
        """Return whether `action` is legal for `seat` now."""
        if not (self._is_dealt and type(seat) is int and 0 <= seat < self._players):
            seat = self._checked_seat(seat)
        return self._calls.allows(
            self._states, self._rules, self._limit, seat, self._number(action)
        )

    def illegal_action(self, action: Any, seat: int) -> AddamsError:
        return self.game.illegal_action(action, self.observe(seat)[1], agent_name(seat))

    def replace_illegal(self, action: Any) -> tuple[Any, bool]:
        """Return `action`, or a random legal one if it is illegal, and whether it was replaced."""
        if not self.is_action(action) or self.allows(action, self.player):
            return action, False
        return self.random_action(), True

    def random_action(self) -> int:
        """Return a random legal action for `player`. It follows from the game's seed."""
        return self._calls.random_action(self._dealt_states(), self._rules, self._limit)

    def observe(self, seat: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the flat observation and the action mask of `seat`, as int8 arrays."""
        if not (self._is_dealt and type(seat) is int and 0 <= seat < self._players):
            seat = self._checked_seat(seat)
        observation, mask = empty(self._observation_size, _INT8), empty(self._action_count, _INT8)
        self._calls.observe(self._states, self._rules, self._limit, seat, observation, mask)
        return observation, mask

    def observe_in_place(self, seat: int) -> tuple[np.ndarray, np.ndarray]:
        """A quicker `observe(seat)`. The next call overwrites its arrays, which are read-only."""
        if not (self._is_dealt and type(seat) is int and 0 <= seat < self._players):
            seat = self._checked_seat(seat)
        observation, mask, shown = self._in_place or self._make_room()
        self._calls.observe(self._states, self._rules, self._limit, seat, observation, mask)
        return shown

    def observe_as(self, seat: int, dtype: Any) -> tuple[np.ndarray, np.ndarray]:
        """As `observe`, with an observation of that `dtype`. `np.float32` costs next to nothing."""
        if dtype is not np.float32:
            seen, mask = self.observe(seat)
            return seen.astype(dtype, copy=False), mask
        if not (self._is_dealt and type(seat) is int and 0 <= seat < self._players):
            seat = self._checked_seat(seat)
        seen, mask = empty(self._observation_size, _FLOAT32), empty(self._action_count, _INT8)
        self._calls.observe_floats(
            self._states, self._rules, self._limit, seat, self._scratch, seen, mask
        )
        return seen, mask

    def observe_all(self, dtype: Any = np.int8) -> tuple[np.ndarray, np.ndarray, int]:
        """Every seat's observation as `dtype` and mask, a row each, and the seats asked as bits."""
        is_float, players = dtype is np.float32, self._players
        seen = empty((players, self._observation_size), _FLOAT32 if is_float else _INT8)
        masks = empty((players, self._action_count), _INT8)
        call = self._calls.observe_all_floats if is_float else self._calls.observe_all
        asked = call(self._dealt_states(), self._rules, self._limit, self._scratch, seen, masks)
        return seen.astype(dtype, copy=False), masks, asked

    def rewards(self) -> list[float]:
        """Return each seat's reward, which is 0 until the game ends."""
        out = empty(self._players)
        self._calls.rewards(self._dealt_states(), self._rules, self._limit, out)
        return out.tolist()

    def as_batch(self) -> Batch:
        """Return a copy of this position as a `Batch` of one game, without autoreset."""
        return Batch._holding(self.game, self._dealt_states().copy())

    def sample_worlds(self, count: int, rng: np.random.Generator) -> Batch:
        """Sample games that the seat to act can't tell from this one.

        They keep every card that it has seen, and the time used so far. In a game of your own, they
        keep what its observation holds.

        Args:
            count: How many games to sample.
            rng: It draws the hidden cards, and the spins and shuffles to come.

        Returns:
            A `Batch` without autoreset. The seat to act sits in seat 0 of every game.
        """
        if not self.is_playing:
            raise AddamsError("no game is in progress, so there are no worlds to sample")
        seat, state, rng = self.player, self._states[0], np.random.default_rng(rng)
        seen = np.tile(self.observe(seat)[0], (whole_number("count", count, 1, MAX_GAMES), 1))
        worlds = self.as_batch().sample_state(seen, rng, state["cycles"])
        self._game.restore_knowledge(
            worlds._states, state, lambda: self._with_events().witnessed(seat, since_deal=True), rng
        )
        return worlds

    def clone(self, seed: int | None = None) -> Self:
        """Return an independent copy. With a `seed`, it gets other spins and shuffles."""
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__)
        twin._hold(np.frombuffer(bytearray(self._bytes), self._states.dtype))
        twin._in_place = None
        twin.actions, twin._history = self.actions.copy(), self._history.copy()
        if seed is not None:
            twin._earlier_seeds += ((self._states["seed"].item(), len(self.actions)),)
            self._calls.reseed(twin._states, checked_seed(seed))
        return twin

    def _moved_to(self, states: np.ndarray) -> Self:
        """For the engine alone: a copy that holds another state, which is known to be sound."""
        twin = self.clone()
        twin._hold(states)
        twin._is_dealt = True
        twin._read_status()
        return twin

    def __repr__(self) -> str:
        return f"Table({self._game!r})"

    def _repr_pretty_(self, printer: Any, is_cycle: bool) -> None:
        """For IPython and notebooks, as is the picture. Both show what the seat to act knows."""
        printer.text(str(self.view(self.player)) if self._is_dealt else repr(self))

    def _repr_png_(self) -> bytes | None:
        return watching.png_if_possible(self, self.player) if self._is_dealt else None

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | dict.fromkeys(
            ("_calls", "_rules", "_scratch", "_bytes", "_in_place")
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._take_up(self._game)
        self._hold(np.array(self._states, self._game.state_type))  # Ray's are read-only

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self.clone()

    def _dealt_states(self) -> np.ndarray:
        if not self._is_dealt:
            raise AddamsError("no game has been dealt: call reset()")
        return self._states

    def _latest_first(self) -> Iterator[Happening]:
        return reversed(self._history)

    def _with_events(self) -> "Table":
        """This table, or the same game played again if it keeps no events."""
        if self._keeps_events:
            return self
        stretches = *self._earlier_seeds, (self.seed, len(self.actions))
        start = {"position": self._loaded} if self._loaded else {}
        again = Table(catalog.game(self._game, max_cycles=MAX_CYCLES_LIMIT, **start), events=True)
        again.reset(stretches[0][0])
        for number, (seed, stop) in enumerate(stretches):
            again = again.clone(seed) if number else again
            for action in self.actions[len(again.actions) : stop]:
                again.step(action)
        return again

    def _number(self, action: Any) -> int:
        try:
            number = operator.index(action)
        except TypeError:
            return ILLEGAL
        return number if 0 <= number < self._action_count else ILLEGAL

    def _take_up(self, game: Game) -> None:
        """Keep at hand what every call needs."""
        self._game, self._calls = game, calls_for(game.code, self._keeps_events)
        self._rules, self._limit, self._players = game.rules, game.max_cycles, game.players
        self._observation_size = game.observation_layout.size
        self._action_count = len(game.action_names)
        self._scratch = empty(self._observation_size, _INT8)  # used under the GIL only
        self._in_place: Any = None

    def _make_room(self) -> Any:
        """Arrays for `observe_in_place` to write to, and its caller's views of them."""
        arrays = empty(self._observation_size, _INT8), empty(self._action_count, _INT8)
        self._in_place = *arrays, tuple(np.asarray(each.data.toreadonly()) for each in arrays)
        return self._in_place

    def _logged(self, entry: Any, actor: int | None, *args: Any) -> int:
        """Make a call that moves the game, and keep its events."""
        result, events = logged(
            lambda log: entry(self._states, self._rules, self._limit, log, *args),
            functools.partial(self._restore, self._bytes.tobytes()),
            1,
        )
        events["game"] = 0
        self._history.append((actor, events))
        return result

    def _hold(self, states: np.ndarray) -> None:
        self._states, self._bytes = states, states.view(np.uint8).data  # which is quicker to copy

    def _restore(self, saved: bytes) -> None:
        self._bytes[:] = saved

    def _read_status(self) -> None:
        self._stand(self._states["status"].item(), self._states["player"].item())

    def _stand(self, status: int, player: int) -> None:
        self.player = NOBODY if player == SEAT_BITS else player  # as a game's end may leave it
        self.is_playing = status == PLAYING
        self.terminated, self.truncated = status == WON, status == TRUNCATED
