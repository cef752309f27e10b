"""Sums of float32 rows, kept in the processor's vector registers.

Each column is added up in order, so every processor gives the same bits, unless the caller is
compiled with `fastmath`.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 32  # the width of a row
_ROW = ir.VectorType(ir.FloatType(), LANES)
_ALIGN = 4


@intrinsic
def sum_rows(_typing: Any, out: Any, _at: Any, rows: Any, terms: Any) -> Any:
    """Write to `out`, from `at` on, the sum of those `rows` that an array of integers names.

    If the `terms` are floats, it is the sum of each row times its term.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        code = _Code(context, builder, signature, args)
        whole, at, table, given = code.arguments
        total = cgutils.alloca_once_value(builder, _ROW(None))
        with cgutils.for_range(builder, given.nitems) as loop:
            term, index = code.item(given, loop.index), loop.index
            if isinstance(terms.dtype, types.Integer):
                index = context.cast(builder, term, terms.dtype, types.intp)
            row = code.load(table, builder.mul(index, index.type(LANES)))
            code.add(total, code.times(row, term) if isinstance(terms.dtype, types.Float) else row)
        code.store(total, whole, at)

    are_contiguous = all(array.layout == "C" for array in (out, rows, terms))
    return (types.void(out, types.int64, rows, terms), generate) if are_contiguous else None


@intrinsic
def add_rows(_typing: Any, out: Any, _at: Any, table: Any, starts: Any, factors: Any) -> Any:
    """Add to `out`, from `at` on, each factor times the row of `table` from its start + `at` on."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        code = _Code(context, builder, signature, args)
        whole, at, rows, where, times = code.arguments
        total = cgutils.alloca_once_value(builder, code.load(whole, at))
        with cgutils.for_range(builder, where.nitems) as loop:
            row = code.load(rows, builder.add(code.item(where, loop.index), at))
            code.add(total, code.times(row, code.item(times, loop.index)))
        code.store(total, whole, at)

    are_contiguous = all(array.layout == "C" for array in (out, table, starts, factors))
    signature = types.void(out, types.int64, table, starts, factors)
    return (signature, generate) if are_contiguous else None


class _Code:
    """Writes LLVM's instructions on rows."""

    def __init__(self, context: Any, builder: Any, signature: Any, args: Any) -> None:
        self._context, self._builder = context, builder
        self.arguments = [
            context.make_array(kind)(context, builder, arg)
            if isinstance(kind, types.Array)
            else arg
            for kind, arg in zip(signature.args, args, strict=True)
        ]

    def item(self, array: Any, index: Any) -> Any:
        return self._builder.load(self._builder.gep(array.data, [index]))

    def load(self, array: Any, start: Any) -> Any:
        return self._builder.load(self._row_at(array, start), align=_ALIGN)

    def store(self, total: Any, array: Any, start: Any) -> None:
        self._builder.store(self._builder.load(total), self._row_at(array, start), align=_ALIGN)

    def add(self, total: Any, row: Any) -> None:
        self._builder.store(self._builder.fadd(self._builder.load(total), row), total)

    def times(self, row: Any, factor: Any) -> Any:
        first = self._builder.insert_element(_ROW(None), factor, ir.IntType(32)(0))
        all_first = ir.VectorType(ir.IntType(32), LANES)(None)
        return self._builder.fmul(row, self._builder.shuffle_vector(first, first, all_first))

    def _row_at(self, array: Any, start: Any) -> Any:
        builder = self._builder
        if self._context.enable_boundscheck:
            end = builder.add(start, start.type(LANES - 1))
            cgutils.do_boundscheck(self._context, builder, end, array.nitems)
        return builder.bitcast(builder.gep(array.data, [start]), _ROW.as_pointer())
