"""The compiled calls behind `Table`. Nothing here checks an index: `Table` does that first.

`states` holds one state, and `rules` a record for each board. `seen` and a `mask` are one row each
or, for all seats, a row for each seat.
"""

import functools
import types
from collections.abc import Callable
from typing import Any

import numpy as np

from addams_env.engine import contract, moves
from addams_env.engine.boards import on_board
from addams_env.engine.chance import reseed
from addams_env.engine.compile import compiled, inlined, unchecked
from addams_env.engine.contract import Play
from addams_env.engine.seeds import next_seed
from addams_env.game import Code

ILLEGAL = -1
STATUS_BIT, SEAT_BITS = 8, 0xFF
Array = np.ndarray


@inlined
def _standing(play: Play) -> int:
    """The status and the seat to act as one number, which during a game is that seat."""
    return play.state.status << STATUS_BIT | play.state.player & SEAT_BITS


def _reset(states: Array, rules: Array, limit: int, log: Any, is_next: bool, seed: int) -> int:
    play = Play(states[0], rules[0], limit, log, None)
    moves.start(play, next_seed(play.state.seed) if is_next else np.uint64(seed))
    return _standing(play)


def _step(states: Array, rules: Array, limit: int, log: Any, action: int) -> int:
    play = Play(states[0], rules[0], limit, log, None)
    first, legal = moves.legal_now(play)
    if not moves.allows(first, legal, action):
        return ILLEGAL
    contract.act(on_board(play), action)
    return _standing(play)


def _allows(states: Array, rules: Array, limit: int, seat: int, action: int) -> bool:
    first, legal = moves.mask_of(Play(states[0], rules[0], limit, None, None), seat)
    return moves.allows(first, legal, action)


def _observe(states: Array, rules: Array, limit: int, seat: int, seen: Array, mask: Array) -> None:
    moves.observe_with_mask(Play(states[0], rules[0], limit, None, None), seat, seen, mask)


def _observe_floats(
    states: Array, rules: Array, limit: int, seat: int, scratch: Array, seen: Array, mask: Array
) -> None:
    _observe_widely(Play(states[0], rules[0], limit, None, None), seat, scratch, seen, mask)


def _observe_all(
    states: Array, rules: Array, limit: int, scratch: Array, seen: Array, masks: Array
) -> int:
    play, asked = Play(states[0], rules[0], limit, None, None), 0
    for seat in range(len(masks)):
        _observe_widely(play, seat, scratch, seen[seat], masks[seat])
        asked |= (masks[seat, contract.WAIT] == 0) << seat
    return asked


@inlined
def _observe_widely(play: Play, seat: int, scratch: Array, seen: Array, mask: Array) -> None:
    moves.observe_with_mask(play, seat, scratch, mask)
    for index in range(len(seen)):
        seen[index] = scratch[index]


def _random_action(states: Array, rules: Array, limit: int) -> int:
    return moves.random_action(Play(states[0], rules[0], limit, None, None))


def _rewards(states: Array, rules: Array, limit: int, out: Array) -> None:
    for seat in range(len(out)):
        out[seat] = moves.reward_of(Play(states[0], rules[0], limit, None, None), seat)


def _reseed(states: Array, seed: Any) -> None:
    reseed(states[0], seed)


class _Calls(types.SimpleNamespace):
    """The functions above, compiled for one game. Each takes only the types of its first call."""

    def __init__(self, code: Code, keeps_events: bool) -> None:
        def first_call(name: str, function: Callable[..., Any], *args: Any) -> Any:
            entry = unchecked(compiled(function, code.sources, code.label, nogil=False), *args)
            setattr(self, name, entry)
            return entry(*args)

        moving = _reset, _step, _random_action, _reseed
        reading = _allows, _observe, _observe_floats, _observe_all, _rewards
        named = {each.__name__[1:]: each for each in (*moving, *reading)}
        for name, function in (named | {"observe_all_floats": _observe_all}).items():
            setattr(self, name, functools.partial(first_call, name, function))


calls_for = functools.cache(_Calls)  # `keeps_events` is in its key, since a log is another type
