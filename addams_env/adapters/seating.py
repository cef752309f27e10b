"""Who sits where when one learner plays among opponents."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from addams_env.checks import quoted, whole_number
from addams_env.engine.compile import compiled, inlined
from addams_env.engine.seeds import child_seed
from addams_env.errors import AddamsError
from addams_env.policy import Policy, random_policy

Opponents = Policy | Sequence[Policy] | None
MAX_REDEALS = 1000
NEVER_ASKED = f"the learner was not asked once in {MAX_REDEALS} deals: raise max_cycles"


def checked_pool(opponents: Opponents) -> list[Policy]:
    """The policies that each opposing seat draws from at each deal. By default, random play."""
    if opponents is None:
        return [random_policy]
    pool: list[Any] = list(opponents) if isinstance(opponents, list | tuple) else [opponents]
    if not pool or not all(map(callable, pool)):
        raise AddamsError(
            f"opponents must be a policy or a list of policies, not {quoted(opponents)}; "
            "addams_agents.load_policy turns a name into a policy"
        )
    return pool


def checked_seat(seat: int | None, players: int) -> int | None:
    return None if seat is None else whole_number("seat", seat, 0, players - 1)


@inlined
def _pick(seed: Any, index: int, choices: int) -> Any:
    return np.int64(child_seed(seed, index) >> np.uint64(1)) % choices


def _draw(seeds: np.ndarray, pool_size: int, seats: np.ndarray, policies: np.ndarray) -> None:
    players = policies.shape[1]
    for row in range(len(seeds)):
        seats[row] = _pick(seeds[row], 0, players)
        for seat in range(players if pool_size > 1 else 0):
            policies[row, seat] = _pick(seeds[row], 1 + seat, pool_size)


def draw_seating(
    seeds: Any, players: int, seat: int | None, pool_size: int
) -> tuple[np.ndarray, np.ndarray]:
    """For each game's seed, the learner's seat and each seat's index into the pool."""
    seeds = np.array(seeds, np.uint64, ndmin=1)
    seats, policies = np.empty(len(seeds), np.int64), np.zeros((len(seeds), players), np.int64)
    compiled(_draw)(seeds, pool_size, seats, policies)
    if seat is not None:
        seats[:] = seat
    return seats, policies
