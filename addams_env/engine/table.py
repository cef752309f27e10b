"""`Table`: one game, with the least overhead a call. The single-game adapters are built on it."""

import operator
from collections.abc import Callable
from typing import Any, Self

import numba
import numpy as np
from numba import boolean, float64, int8, int64, uint64

from addams_env import catalog
from addams_env.checks import whole_number
from addams_env.engine import contract, steps
from addams_env.engine.batch import Batch
from addams_env.engine.chance import reseed
from addams_env.engine.compile import compiled
from addams_env.engine.contract import PLAYING, TRUNCATED, WON, Play
from addams_env.engine.events import EVENT
from addams_env.engine.logs import logged
from addams_env.engine.pickling import OwnsArrays
from addams_env.engine.seeds import checked_seed, next_seed
from addams_env.errors import AddamsError
from addams_env.game import Game, agent_name

# A compiled call reports the position as one integer: status * _SEATS + player.
_SEATS = 8
_ILLEGAL = -1
_NO_EVENTS = np.zeros(0, EVENT)
_THE_GAME = np.zeros(1, np.int64)
_LOG = numba.none  # unless the table keeps events


def _reset(states: np.ndarray, rules: np.ndarray, log: Any, is_next: bool, seed: Any) -> int:
    game = Play(states[0], rules[0], log)
    steps.start(game, next_seed(game.state.seed) if is_next else seed)
    return game.state.status * _SEATS + game.state.player


def _step(states: np.ndarray, rules: np.ndarray, log: Any, action: int) -> int:
    game = Play(states[0], rules[0], log)
    first, legal = steps.turn_of(game)
    if not steps.allows(first, legal, action):
        return _ILLEGAL
    contract.act(game, action)
    return game.state.status * _SEATS + game.state.player


def _allows(states: np.ndarray, rules: np.ndarray, seat: int, action: int) -> bool:
    first, legal = steps.mask_of(Play(states[0], rules[0], None), seat)
    return steps.allows(first, legal, action)


def _observe(
    states: np.ndarray, rules: np.ndarray, seat: int, observation: np.ndarray, mask: np.ndarray
) -> None:
    steps.write_view(Play(states[0], rules[0], None), seat, observation, mask)


def _observe_all(
    states: np.ndarray, rules: np.ndarray, observations: np.ndarray, masks: np.ndarray
) -> int:
    asked = 0
    for seat in range(len(masks)):
        steps.write_view(Play(states[0], rules[0], None), seat, observations[seat], masks[seat])
        asked |= (masks[seat, contract.WAIT] == 0) << seat
    return asked


def _random_action(states: np.ndarray, rules: np.ndarray) -> int:
    return steps.random_action(Play(states[0], rules[0], None))


def _rewards(states: np.ndarray, rules: np.ndarray, out: np.ndarray) -> None:
    for seat in range(len(out)):
        out[seat] = steps.reward_of(Play(states[0], rules[0], None), seat)


def _reseed(states: np.ndarray, rules: np.ndarray, seed: Any) -> None:
    reseed(states[0], seed)


class _Entry:
    """One of the functions above, compiled for a table's game when it is first used.

    Numba's check of the argument types takes longer than a step, so it is skipped: every call must
    pass the table's states, its rules and then arguments of the types given here.
    """

    def __init__(self, function: Callable[..., Any], *types: Any) -> None:
        self._function, self._types = function, types

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, table: "Table", owner: type) -> Any:
        if table is None:
            return self
        game, types, variant = table.game, self._types, ""
        if table.keeps_events and types[:1] == (_LOG,):
            types, variant = (numba.from_dtype(EVENT)[::1], *types[1:]), "logged"
        entry = compiled(self._function, *game.folders, variant=variant, nogil=False)
        position = (numba.from_dtype(dtype)[::1] for dtype in (game.state_type, game.rules.dtype))
        direct = table.__dict__[self._name] = entry.compile((*position, *types))
        return direct


class Table(OwnsArrays):
    """One game, played an action at a time."""

    _reset = _Entry(_reset, _LOG, boolean, uint64)
    _step = _Entry(_step, _LOG, int64)
    _allows = _Entry(_allows, int64, int64)
    _observe = _Entry(_observe, int64, int8[::1], int8[::1])
    _observe_all = _Entry(_observe_all, int8[:, ::1], int8[:, ::1])
    _random_action = _Entry(_random_action)
    _rewards = _Entry(_rewards, float64[::1])
    _reseed = _Entry(_reseed, uint64)

    def __init__(self, game: str | Game, *, events: bool = False) -> None:
        self.game = game = catalog.game(game)
        self.keeps_events = bool(events)
        self.player = 0  # the seat to act
        self.is_playing = self.terminated = self.truncated = False
        self.actions: list[int] = []  # of this game so far
        self._states = np.zeros(1, game.state_type)
        self._is_dealt = False
        self._history: list[tuple[int | None, np.ndarray]] = []  # who acted, and what followed
        self._observation_size = game.observation_layout.size
        self._action_count = len(game.action_names)

    @property
    def seed(self) -> int:
        """The seed that dealt this game."""
        return int(self._dealt_states()["seed"][0])

    @property
    def winner(self) -> int | None:
        return int(self._states["winner"][0]) if self.terminated else None

    @property
    def events(self) -> np.ndarray:
        """What the last step, or the deal, set off. Empty unless the table keeps events."""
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
        """Deal the game of `seed`, or else the one that comes next, as a batch would."""
        is_next = seed is None and self._is_dealt
        number = 0 if is_next else checked_seed(seed)
        self.actions, self._history, self._is_dealt = [], [], True
        self._settle(self._call(self._reset, None, is_next, number))

    def step(self, action: Any) -> None:
        """Play an action for the seat to act. An illegal one raises and changes nothing."""
        if not self.is_playing:
            raise AddamsError("no game is in progress: call reset()")
        number = self._number(action)
        if self.keeps_events:
            position = self._call(self._step, self.player, number)
        else:
            position = self._step(self._states, self.game.rules, None, number)
        if position == _ILLEGAL:
            raise self.illegal_action(action, self.player)
        self.actions.append(number)
        if position < _SEATS:
            self.player = position
        else:
            self._settle(position)

    def is_action(self, action: Any) -> bool:
        """Whether it is in the action space at all."""
        return self._number(action) != _ILLEGAL

    def allows(self, action: Any, seat: int) -> bool:
        """Whether it is in the seat's mask."""
        if not (self._is_dealt and type(seat) is int and 0 <= seat < self.game.players):
            seat = self._checked_seat(seat)
        return self._allows(self._states, self.game.rules, seat, self._number(action))

    def illegal_action(self, action: Any, seat: int) -> AddamsError:
        return self.game.illegal_action(action, self.observe(seat)[1], agent_name(seat))

    def replace_illegal(self, action: Any) -> tuple[Any, bool]:
        """A random legal action in place of one that is in the space but outside the mask."""
        if not self.is_action(action) or self.allows(action, self.player):
            return action, False
        return self.random_action(), True

    def random_action(self) -> int:
        """A legal action for the seat to act, drawn from the game's seed."""
        return self._random_action(self._dealt_states(), self.game.rules)

    def observe(self, seat: int) -> tuple[np.ndarray, np.ndarray]:
        """A seat's observation and action mask."""
        if not (self._is_dealt and type(seat) is int and 0 <= seat < self.game.players):
            seat = self._checked_seat(seat)
        observation = np.empty(self._observation_size, np.int8)
        mask = np.empty(self._action_count, np.int8)
        self._observe(self._states, self.game.rules, seat, observation, mask)
        return observation, mask

    def observe_all(self) -> tuple[np.ndarray, np.ndarray, int]:
        """Every seat's observation and mask, a row each, and the set of seats asked, as bits."""
        game = self.game
        observations = np.empty((game.players, self._observation_size), np.int8)
        masks = np.empty((game.players, self._action_count), np.int8)
        asked = self._observe_all(self._dealt_states(), game.rules, observations, masks)
        return observations, masks, asked

    def rewards(self) -> list[float]:
        """Each seat's reward for the game so far."""
        out = np.empty(self.game.players)
        self._rewards(self._dealt_states(), self.game.rules, out)
        return out.tolist()

    def view(self, viewer: int | None) -> Any:
        """The table as a seat, or for None a spectator, sees it."""
        viewer = None if viewer is None else self._checked_seat(viewer)
        return self.game.view(self._dealt_states()[0], viewer)

    def news(self, viewer: int | None) -> list[str]:
        """What a seat has witnessed since its last choice, or a spectator in the last step."""
        viewer = None if viewer is None else self._checked_seat(viewer)
        recent: list[np.ndarray] = []
        for actor, events in reversed(self._history):
            recent.append(events)
            if len(events) if viewer is None else actor == viewer:
                break
        return [self.game.describe_event(e, viewer) for events in recent[::-1] for e in events]

    def text(self, viewer: int | None) -> str:
        return "\n".join([*self.news(viewer), "", str(self.view(viewer))]).strip()

    def as_batch(self) -> Batch:
        """A copy of this position as a batch of one, without autoreset."""
        return Batch._holding(self.game, self._dealt_states().copy())

    def clone(self, seed: int | None = None) -> Self:
        """An independent copy. It keeps its future luck unless given a seed."""
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__)
        twin._states = self._states.view(np.uint8).copy().view(self._states.dtype)
        twin.actions, twin._history = self.actions.copy(), self._history.copy()
        if seed is not None:
            self._reseed(twin._states, self.game.rules, checked_seed(seed))
        return twin

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in self.__dict__.items() if not callable(value)}

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self.clone()

    def _dealt_states(self) -> np.ndarray:
        if not self._is_dealt:
            raise AddamsError("no game has been dealt: call reset()")
        return self._states

    def _checked_seat(self, seat: Any) -> int:
        self._dealt_states()
        return whole_number("seat", seat, 0, self.game.players - 1)

    def _number(self, action: Any) -> int:
        try:
            number = operator.index(action)
        except TypeError:
            return _ILLEGAL
        return number if 0 <= number < self._action_count else _ILLEGAL

    def _call(self, entry: Any, actor: int | None, *args: Any) -> int:
        if not self.keeps_events:
            return entry(self._states, self.game.rules, None, *args)
        position, events = logged(
            lambda log: entry(self._states, self.game.rules, log, *args),
            _THE_GAME,
            self._states,
        )
        if position != _ILLEGAL:
            events["game"] = 0
            self._history.append((actor, events))
        return position

    def _settle(self, position: int) -> None:
        status, self.player = divmod(position, _SEATS)
        self.is_playing = status == PLAYING
        self.terminated, self.truncated = status == WON, status == TRUNCATED
