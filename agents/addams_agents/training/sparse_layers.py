"""A small perceptron's forward and backward pass on the CPU, with products that skip zeros.

torch takes about twice as long, and its many calls keep a second thread waiting for the GIL.
"""

import numpy as np
import torch
from numpy import ndarray

from addams_agents.policies.sparse import padded, product
from addams_agents.training.networks import Perceptron
from addams_env.engine.compile import compiled
from addams_env.engine.compile.pipeline import SeparateArrays


class SparseLayers:
    """A network's weights as they are now. The head and the critic are one last layer."""

    def __init__(self, network: Perceptron) -> None:
        layers = *network.trunk, network.head, network.critic
        self._parameters = [tensor for layer in layers for tensor in (layer.weight, layer.bias)]
        *trunk, head, head_bias, critic, critic_bias = (
            t.numpy(force=True) for t in self._parameters
        )
        self._weights = [*trunk[::2], np.concatenate([head, critic])]
        self._biases = [*trunk[1::2], np.concatenate([head_bias, critic_bias])]
        self._unit = np.float32(network.unit)
        self._tables = [padded(weight.T) for weight in self._weights]
        self._tables[0] = self._tables[0] * self._unit

    def forward(self, inputs: ndarray) -> tuple[ndarray, ndarray, list[ndarray]]:
        """The scores, the values, and what went into each layer."""
        seen = [inputs]
        for table, bias in zip(self._tables, self._biases, strict=True):
            floor = -np.inf if bias is self._biases[-1] else 0.0
            seen.append(product(seen[-1], table, bias, floor)[:, : len(bias)])
        outputs = seen.pop()
        return outputs[:, :-1].copy(), outputs[:, -1].copy(), seen

    def backward(
        self, seen: list[ndarray], by_scores: ndarray, by_values: ndarray
    ) -> list[ndarray]:
        """From the loss's gradients by the outputs, to those by each layer's weights and biases."""
        gradient = np.column_stack([by_scores, by_values])
        found, by_bias = [], np.einsum("ij->j", gradient)
        for weight, hidden in zip(self._weights[:0:-1], seen[:0:-1], strict=True):
            found += [by_bias, product(gradient.T, hidden)]
            gradient, by_bias = product(gradient, weight), np.zeros(weight.shape[1], np.float32)
            compiled(_through_relu, pipeline=SeparateArrays)(hidden, gradient, by_bias)
        by_weight = np.multiply(product(seen[0].T, gradient).T, self._unit, order="C")
        return [by_weight, by_bias, *reversed(found)]

    def set_gradients(self, found: list[ndarray]) -> None:
        """Give the network what `backward` returned."""
        *trunk, weight, bias = found
        gradients = *trunk, weight[:-1], bias[:-1], weight[-1:], bias[-1:]
        for tensor, gradient in zip(self._parameters, gradients, strict=True):
            tensor.grad = torch.from_numpy(np.ascontiguousarray(gradient))


def _through_relu(hidden: ndarray, gradient: ndarray, total: ndarray) -> None:
    """Drop the gradient of the units that were off, and add up the rest over the rows."""
    for row in range(len(hidden)):
        for unit in range(len(total)):
            kept = gradient[row, unit] * np.float32(hidden[row, unit] > 0)
            gradient[row, unit] = kept
            total[unit] += kept
