"""Sums of float32 rows, kept in the processor's vector registers.

Each column is added up in order, so every processor gives the same bits.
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

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> None:
        def array(kind: Any, value: Any) -> Any:
            return context.make_array(kind)(context, builder, value)

        def row_at(whole: Any, start: Any) -> Any:
            if context.enable_boundscheck:
                end = builder.add(start, start.type(LANES - 1))
                cgutils.do_boundscheck(context, builder, end, whole.nitems)
            return builder.bitcast(builder.gep(whole.data, [start]), _ROW.as_pointer())

        table, given = array(rows, args[2]), array(terms, args[3])
        total = cgutils.alloca_once_value(builder, _ROW(None))
        with cgutils.for_range(builder, given.nitems) as loop:
            term, index = builder.load(builder.gep(given.data, [loop.index])), loop.index
            if isinstance(terms.dtype, types.Integer):
                index = context.cast(builder, term, terms.dtype, types.intp)
            row = builder.load(row_at(table, builder.mul(index, index.type(LANES))), align=_ALIGN)
            if isinstance(terms.dtype, types.Float):
                first = builder.insert_element(_ROW(None), term, ir.IntType(32)(0))
                all_first = ir.VectorType(ir.IntType(32), LANES)(None)
                row = builder.fmul(row, builder.shuffle_vector(first, first, all_first))
            builder.store(builder.fadd(builder.load(total), row), total)
        builder.store(builder.load(total), row_at(array(out, args[0]), args[1]), align=_ALIGN)

    are_contiguous = all(array.layout == "C" for array in (out, rows, terms))
    return (types.void(out, types.int64, rows, terms), generate) if are_contiguous else None
