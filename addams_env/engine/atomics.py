"""What compiled code needs to hand work to another thread, without Python or its lock."""

import sys
from typing import Any

from llvmlite import ir
from numba import int32, int64, types
from numba.core import cgutils
from numba.extending import intrinsic

RAISED = -1

# Offers the core to any other thread that is waiting for it.
give_way = types.ExternalFunction(
    "SwitchToThread" if sys.platform == "win32" else "sched_yield", int32()
)


def _slot(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    counters = context.make_array(signature.args[0])(context, builder, args[0])
    return builder.gep(counters.data, [args[1]])


def _update(operation: str, ordering: str) -> Any:
    @intrinsic
    def update(_typing: Any, counters: Any, _index: Any, _value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            slot = _slot(context, builder, signature, args)
            return builder.atomic_rmw(operation, slot, args[2], ordering)

        return int64(counters, int64, int64), generate

    return update


# Each is `update(counters, index, value)`, and returns what the counter was.
write = _update("xchg", "seq_cst")
add = _update("add", "seq_cst")
claim = _update("add", "monotonic")  # doesn't wait for this thread's other writes


@intrinsic
def read(_typing: Any, counters: Any, _index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load_atomic(_slot(context, builder, signature, args), "seq_cst", 8)

    return int64(counters, int64), generate


@intrinsic
def addresses(_typing: Any, task: Any, job: Any) -> Any:
    """Where to find the kernel `task` and a copy of `job`, until the calling function returns."""
    arguments = types.CPointer(job), int64
    task.dispatcher.compile(arguments)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        result = task.dispatcher.overloads[arguments]
        context.add_linking_libs([result.library])
        copy = cgutils.alloca_once(builder, context.get_data_type(job))
        context.pack_value(builder, job, args[1], copy)
        pointers = context.declare_function(builder.module, result.fndesc), copy
        numbers = [builder.ptrtoint(pointer, cgutils.intp_t) for pointer in pointers]
        return context.make_tuple(builder, signature.return_type, numbers)

    return types.UniTuple(int64, 2)(task, job), generate


@intrinsic
def call(_typing: Any, _task: Any, _job: Any, _thread: Any) -> Any:
    """Run `task(pointer to job, thread)`, given their `addresses`. Its result, or RAISED."""

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        kinds = types.voidptr, int64
        kind = ir.PointerType(context.call_conv.get_function_type(int64, kinds))
        task, job = builder.inttoptr(args[0], kind), builder.inttoptr(args[1], cgutils.voidptr_t)
        status, result = context.call_conv.call_function(
            builder, task, int64, kinds, [job, args[2]]
        )
        return builder.select(status.is_ok, result, result.type(RAISED))

    return int64(int64, int64, int64), generate
