"""Sharing a network's rows among threads, forwards and backwards.

torch's own threads split every operation and spin while they wait. On a small network they gain
little, and on a busy machine they are several times slower than one thread.
"""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from addams_env.runtime.threads import MIN_STEPS_PER_THREAD, share

_MIN_ROWS_PER_THREAD = 512
Result = TypeVar("Result")
OnRows = Callable[[slice], Sequence[Tensor]]  # some rows, to tensors with a row for each


class RowSharer:
    """Runs a function on all its rows, on several threads where that pays."""

    def __init__(self, network: nn.Module, threads: int) -> None:
        """Gradients reach only this network."""
        self._network, self._threads, self._is_busy = network, threads, False

    def __call__(self, function: OnRows, rows: int) -> list[Tensor]:
        with self._parts(rows) as slices:
            if len(slices) == 1:
                return list(function(slices[0]))
            weights = learned_weights(self._network)
            return list(_InParts.apply(function, slices, torch.is_grad_enabled(), *weights))

    def map(self, function: Callable[[slice], Result], rows: int) -> list[Result]:
        """The function's result for each part of the rows. No part waits for another."""
        with self._parts(rows) as slices:
            return _side_by_side(lambda part: function(slices[part]), len(slices))

    @contextlib.contextmanager
    def _parts(self, rows: int) -> Iterator[list[slice]]:
        parts = 1 if self._is_busy else min(self._threads, rows // _MIN_ROWS_PER_THREAD)
        if parts < 2:
            yield [slice(None)]
            return
        self._is_busy = True  # so that the parts aren't split again
        try:
            yield [slice(rows * part // parts, rows * (part + 1) // parts) for part in range(parts)]
        finally:
            self._is_busy = False


def learned_weights(network: nn.Module) -> list[Tensor]:
    """As they are now: a learner may freeze or replace some at any time."""
    return [weights for weights in network.parameters() if weights.requires_grad]


def gradients(
    outputs: Sequence[Tensor], by_outputs: Sequence[Tensor], weights: Sequence[Tensor]
) -> Sequence[Tensor]:
    """From a loss's gradients by the outputs, to those by the weights. An output may be fixed."""
    pairs = (pair for pair in zip(outputs, by_outputs, strict=True) if pair[0].requires_grad)
    moving, by_moving = zip(*pairs, strict=True)
    return torch.autograd.grad(moving, weights, by_moving, materialize_grads=True)


def summed(parts: Sequence[Sequence[Any]]) -> list[Any]:
    """Each part of the rows has a gradient for each weight."""
    return [sum(rest, first) for first, *rest in zip(*parts, strict=True)]


class _InParts(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, function: OnRows, slices: list[slice], learns: bool, *weights: Any
    ) -> Any:
        def run(part: int) -> Sequence[Tensor]:
            with torch.set_grad_enabled(learns):
                return function(slices[part])

        ctx.outputs, ctx.slices, ctx.weights = _side_by_side(run, len(slices)), slices, weights
        return tuple(map(torch.cat, zip(*ctx.outputs, strict=True)))

    @staticmethod
    def backward(ctx: Any, *by_outputs: Tensor) -> Any:
        def run(part: int) -> Sequence[Tensor]:
            own = [gradient[ctx.slices[part]] for gradient in by_outputs]
            return gradients(ctx.outputs[part], own, ctx.weights)

        return None, None, None, *summed(_side_by_side(run, len(ctx.slices)))


def _side_by_side(run: Callable[[int], Any], parts: int) -> list[Any]:
    if parts == 1:
        return [run(0)]
    results: list[Any] = [None] * parts

    def loop(start: int, stop: int, _thread: int) -> None:
        torch.init_num_threads()  # a helper thread would otherwise start threads of its own
        results[start:stop] = map(run, range(start, stop))

    share(loop, parts, parts, MIN_STEPS_PER_THREAD, ())
    return results
