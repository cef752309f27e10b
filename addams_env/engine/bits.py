"""Small sets (of seats, guests, actions) held as the bits of one integer."""

from addams_env.engine.compile import inlined
from addams_env.engine.compile.intrinsics import count_bits, leading_zeros

MAX_MEMBERS = 64


@inlined
def count(bits: int) -> int:
    return count_bits(bits)


@inlined
def lowest(bits: int) -> int:
    """The smallest member of a set that isn't empty."""
    return count_bits((bits & -bits) - 1)


@inlined
def highest(bits: int) -> int:
    """The largest member of a set that isn't empty."""
    return MAX_MEMBERS - 1 - leading_zeros(bits)


@inlined
def below(limit: int) -> int:
    """The set of 0, 1, ... up to `limit` - 1."""
    return (1 << limit) - 1


@inlined
def has(bits: int, member: int) -> bool:
    return (bits >> member) & 1 == 1


@inlined
def without(bits: int, member: int) -> int:
    return bits & ~(1 << member)


@inlined
def without_lowest(bits: int) -> int:
    return bits & (bits - 1)


@inlined
def nth(bits: int, index: int) -> int:
    """The member that has `index` members below it."""
    for _ in range(index):
        bits = without_lowest(bits)
    return lowest(bits)
