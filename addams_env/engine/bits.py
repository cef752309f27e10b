"""Small sets (of seats, guests, actions) held as the bits of one integer."""

from typing import Any

from numba import int64
from numba.extending import intrinsic

from addams_env.engine.compile import inlined

EACH_BYTE = 0x0101010101010101  # the lowest bit of each


@intrinsic
def _population(_context: Any, _bits: Any) -> Any:
    return int64(int64), lambda _, builder, __, args: builder.ctpop(args[0])


@inlined
def count(bits: int) -> int:
    return _population(bits)


@inlined
def lowest(bits: int) -> int:
    """The smallest member of a set that isn't empty."""
    return _population((bits & -bits) - 1)


@inlined
def only(member: int) -> int:
    """The set of one member or, for -1, the empty set."""
    return 1 << member + 1 >> 1


@inlined
def has(bits: int, member: int) -> bool:
    return (bits >> member) & 1 == 1


@inlined
def without_lowest(bits: int) -> int:
    return bits & (bits - 1)


@inlined
def nth(bits: int, index: int) -> int:
    """The member that has `index` members below it."""
    for _ in range(index):
        bits = without_lowest(bits)
    return lowest(bits)
