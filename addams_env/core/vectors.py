"""Writes whole blocks of an observation at once, with the processor's vector instructions.

Numba doesn't vectorise loops this short, and they are most of the cost of a card game's step.
Each function here makes a compiled writer for one size of block. Its docstring gives the plain
loop that the writer stands for.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import int64, types
from numba.core import cgutils
from numba.extending import intrinsic

_BYTE = ir.IntType(8)
_LANE = ir.IntType(32)


def level_writer(width: int) -> Callable[..., None]:
    """`write(out, at, level)`: for i in range(width): out[at + i] = i < level"""

    @intrinsic
    def write(_typing: Any, out: Any, _at: Any, _level: Any) -> Any:
        def generate(context: Any, builder: Any, _signature: Any, args: Any) -> None:
            below = builder.icmp_signed("<", _bytes(range(width)), _repeat(builder, args[2], width))
            _store(context, builder, out, args[0], args[1], below)

        return types.void(out, int64, int64), generate

    return write


def flags_writer(width: int) -> Callable[..., None]:
    """`write(out, at, bits)`, for up to 7: for i in range(width): out[at + i] = bits >> i & 1"""

    @intrinsic
    def write(_typing: Any, out: Any, _at: Any, _bits: Any) -> Any:
        def generate(context: Any, builder: Any, _signature: Any, args: Any) -> None:
            singles = _bytes(1 << bit for bit in range(width))
            picked = builder.and_(_repeat(builder, args[2], width), singles)
            _store(
                context, builder, out, args[0], args[1], builder.icmp_signed("==", picked, singles)
            )

        return types.void(out, int64, int64), generate

    return write


def counts_writer(width: int) -> Callable[..., None]:
    """`write(out, at, counts)`, from int8: for i in range(width): out[at + i] = counts[i]"""

    @intrinsic
    def write(_typing: Any, out: Any, _at: Any, counts: Any) -> Any:
        def generate(context: Any, builder: Any, _signature: Any, args: Any) -> None:
            block = ir.VectorType(_BYTE, width)
            source = _address(context, builder, counts, args[2], args[1].type(0), block)
            target = _address(context, builder, out, args[0], args[1], block)
            builder.store(builder.load(source, align=1), target, align=1)

        return types.void(out, int64, counts), generate

    return write


def one_hots_writer(count: int, width: int) -> Callable[..., None]:
    """`write(out, at, values, start, stop)`, for `count` contiguous int8 values:

    for i in range(count):
        for kind in range(width):
            out[at + i * width + kind] = start <= i < stop and values[i] == kind
    """

    @intrinsic
    def write(_typing: Any, out: Any, _at: Any, values: Any, _start: Any, _stop: Any) -> Any:
        def generate(context: Any, builder: Any, _signature: Any, args: Any) -> None:
            places = _bytes(range(count))
            source = _address(context, builder, values, args[2], args[1].type(0), places.type)
            is_shown = builder.and_(
                builder.icmp_signed(">=", places, _repeat(builder, args[3], count)),
                builder.icmp_signed("<", places, _repeat(builder, args[4], count)),
            )
            shown = builder.select(is_shown, builder.load(source, align=1), _bytes([-1] * count))
            spread = _shuffle(builder, shown, [i for i in range(count) for _ in range(width)])
            matches = builder.icmp_signed("==", spread, _bytes([*range(width)] * count))
            _store(context, builder, out, args[0], args[1], matches)

        return types.void(out, int64, values, int64, int64), generate

    return write


def _bytes(values: Any) -> ir.Constant:
    values = list(values)
    return ir.Constant(ir.VectorType(_BYTE, len(values)), values)


def _shuffle(builder: Any, vector: Any, lanes: list[int]) -> Any:
    order = ir.Constant(ir.VectorType(_LANE, len(lanes)), lanes)
    return builder.shuffle_vector(vector, vector, order)


def _repeat(builder: Any, value: Any, count: int) -> Any:
    first = builder.insert_element(_bytes([0] * count), builder.trunc(value, _BYTE), _LANE(0))
    return _shuffle(builder, first, [0] * count)


def _address(context: Any, builder: Any, kind: Any, array: Any, at: Any, block: Any) -> Any:
    """A pointer to a block of an int8 array, checked if Numba's bounds checks are on."""
    fields = context.make_array(kind)(context, builder, array)
    if context.enable_boundscheck:
        for index in (at, builder.add(at, at.type(block.count - 1))):
            cgutils.do_boundscheck(context, builder, index, fields.nitems)
    return builder.bitcast(builder.gep(fields.data, [at]), block.as_pointer())


def _store(context: Any, builder: Any, kind: Any, array: Any, at: Any, truths: Any) -> None:
    block = ir.VectorType(_BYTE, truths.type.count)
    target = _address(context, builder, kind, array, at, block)
    builder.store(builder.zext(truths, block), target, align=1)
