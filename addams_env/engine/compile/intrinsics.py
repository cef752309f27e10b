"""Operations that the processor does at once, and Numba would do a value at a time."""

from typing import Any

from llvmlite import ir
from numba import int64, types
from numba.core import cgutils
from numba.extending import intrinsic

_CACHE_LINE = 64
_MAX_PREFETCH = 1024  # bytes
_INT32 = ir.IntType(32)


@intrinsic
def count_bits(_typing: Any, _bits: Any) -> Any:
    return int64(int64), lambda _, builder, __, args: builder.ctpop(args[0])


@intrinsic
def leading_zeros(_typing: Any, _bits: Any) -> Any:
    return int64(int64), lambda _, builder, __, args: builder.ctlz(args[0], cgutils.false_bit)


@intrinsic
def write_block(_typing: Any, out: Any, _at: Any, _width: Any, source: Any) -> Any:
    """Copy the first `width` bytes of a contiguous `source` into an int8 row, from `at` on.

    Where `width` is a constant, this is an instruction or two for every 16 bytes.
    """

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> None:
        at, width = args[1:3]
        row = context.make_array(out)(context, builder, args[0])
        block = context.make_array(source)(context, builder, args[3])
        if context.enable_boundscheck:
            size = builder.mul(block.nitems, block.itemsize)
            for end, limit in (at, row.nitems), (builder.add(at, width), row.nitems), (width, size):
                cgutils.do_boundscheck(context, builder, end, builder.add(limit, limit.type(1)))
        cgutils.raw_memcpy(builder, builder.gep(row.data, [at]), block.data, width, 1)

    return types.void(out, int64, int64, source), generate


@intrinsic
def copy_record(_typing: Any, target: Any, source: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> None:
        cgutils.raw_memcpy(builder, *args, context.get_constant(types.intp, source.size), 1)

    return types.void(target, source), generate


@intrinsic
def neighbour(_typing: Any, record: Any, _steps: Any) -> Any:
    """The record `steps` further along in the same array. Nothing checks that there is one."""
    return record(record, int64), lambda _, builder, __, args: builder.gep(args[0], [args[1]])


@intrinsic
def erase(_typing: Any, record: Any) -> Any:
    """Set every byte of a record to zero."""

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> None:
        cgutils.memset(builder, args[0], context.get_constant(types.intp, record.size), 0)

    return types.void(record), generate


@intrinsic
def prefetch(_typing: Any, rows: Any, _row: Any, _width: Any) -> Any:
    """Start moving a row of `width` items into the cache. The row needn't exist."""

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> None:
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT32, _INT32, _INT32])
        fetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for_writing, nearest_cache, is_data = _INT32(1), _INT32(3), _INT32(1)
        array, row, width = context.make_array(rows)(context, builder, args[0]), args[1], args[2]
        item = context.get_abi_sizeof(context.get_data_type(rows.dtype))
        first = builder.gep(array.data, [builder.mul(row, width)])
        for offset in range(0, _MAX_PREFETCH, _CACHE_LINE):  # LLVM won't unroll a loop of these
            with builder.if_then(builder.icmp_signed(">", width, width.type(offset // item))):
                line = builder.gep(builder.bitcast(first, cgutils.voidptr_t), [width.type(offset)])
                builder.call(fetch, [line, for_writing, nearest_cache, is_data])

    return types.void(rows, int64, int64), generate
