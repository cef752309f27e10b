"""The layers of the `fields` network that share weights among the things of a game's `Structure`.

One small layer describes every thing of a sort, from the values that concern it. The trunk gets
those descriptions, and its output, the context, says what to look for in them. An action is scored
by the things that it points at, so what is learned of one guest, seat or card holds for all.

Tensors are width x things x rows: with the rows last, such small layers are quickest.
"""

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor, nn

from addams_agents.training.structure import Pile, Structure, Things

_PAIR_WIDTH, _SEAT_WIDTH = 6, 16  # numbers in one description
_KINDS_WIDTH = 128  # likewise, of all the kinds along an axis together
# How large a layer's first weights are. Play starts almost uniform, and values almost 0.
_HIDDEN_GAIN, _OWN_GAIN, _VALUE_GAIN, _SCORE_GAIN = 2**0.5, 0.3, 0.1, 0.01


class _Read(nn.Module):
    """Gives the values in some columns, in the shape of the columns."""

    columns: Tensor

    def __init__(self, columns: ndarray) -> None:
        super().__init__()
        self.register_buffer("columns", torch.tensor(columns.copy()), persistent=False)

    def forward(self, values: Tensor) -> Tensor:
        return values.index_select(0, self.columns.flatten()).unflatten(0, self.columns.shape)


class _Layer(nn.Module):
    """The same weights for every thing. With `things` above 1, each has a bias of its own."""

    def __init__(self, inputs: int, width: int, things: int, gain: float = _HIDDEN_GAIN) -> None:
        super().__init__()
        self.weight = nn.Parameter(nn.init.orthogonal_(torch.empty(width, inputs), gain))
        self.bias = nn.Parameter(torch.zeros(width, things, 1))

    def forward(self, values: Tensor) -> Tensor:
        product = (self.weight @ values.flatten(1)).reshape(*self.bias.shape[:2], -1)
        return product + self.bias.to(product.dtype)


class _Sums(nn.Module):
    """Gives sums over a pile's places. Their weights are fixed."""

    weights: Tensor

    def __init__(self, pile: Pile) -> None:
        super().__init__()
        self.read, self._count = _Read(pile.columns), len(pile.weights) * pile.columns.shape[1]
        self.register_buffer("weights", torch.tensor(pile.weights).float(), persistent=False)

    def forward(self, values: Tensor) -> Tensor:
        return (self.weights @ self.read(values).flatten(1)).reshape(self._count, -1)


class _Kinds(nn.Module):
    """A second layer looks at each kind again, knowing what the trunk made of them all."""

    def __init__(self, kinds: Things, context: int) -> None:
        super().__init__()
        self.read, self.actions = _Read(kinds.columns.T), kinds.actions
        count, values = kinds.columns.shape
        width = _KINDS_WIDTH // count
        self.size = width * count
        self.first, self.second = _Layer(values, width, count), _Layer(width, width, count)
        self.shared = _Layer(context, width, 1, gain=1)
        self.own = _Layer(context, self.size, 1, _OWN_GAIN)
        self.score = _Layer(width, 1, count, _SCORE_GAIN)
        self.value = _Layer(width, 1, 1, _VALUE_GAIN)

    def describe(self, values: Tensor) -> tuple[Tensor, list[Tensor]]:
        described = self.first(self.read(values)).relu_()
        return described.flatten(0, 1), [described]

    def judge(self, context: Tensor, described: Tensor) -> tuple[Tensor, Tensor]:
        own = self.own(context).reshape(*self.first.bias.shape[:2], -1)
        again = (self.second(described) + self.shared(context) + own).relu_()
        return self.score(again)[0], self.value(again.sum(1))[0, 0]


class _Seats(nn.Module):
    """A seat's description includes its pairs. What a seat picks is scored by that description."""

    def __init__(self, seats: Things, pairs: list[Things], picks: list[Things], context: int):
        super().__init__()
        self._count, values = seats.columns.shape
        self.read = _Read(seats.columns.T)
        self.read_pairs = nn.ModuleList(_Read(things.columns.T) for things in pairs)
        self.read_picks = nn.ModuleList(_Read(things.columns.T) for things in picks)
        self.actions = np.vstack([each.actions for each in (seats, *pairs, *picks)])
        self.pair_layers = nn.ModuleList(_Layer(p.columns.shape[1], _PAIR_WIDTH, 1) for p in pairs)
        self._pair_shapes = [(_PAIR_WIDTH, len(things.columns), -1) for things in pairs]
        self.layer = _Layer(values + _PAIR_WIDTH * len(pairs), _SEAT_WIDTH, self._count)
        self._widths = [_SEAT_WIDTH, *[_PAIR_WIDTH] * len(pairs), *[_SEAT_WIDTH] * len(picks)]
        self.wanted = _Layer(context, sum(self._widths), 1, _SCORE_GAIN)
        self.value = _Layer(_SEAT_WIDTH, 1, 1, _VALUE_GAIN)
        self.size = 2 * _SEAT_WIDTH

    def describe(self, values: Tensor) -> tuple[Tensor, list[Tensor]]:
        """The trunk gets the viewer's seat, and the mean of all."""
        parts = zip(self.read_pairs, self.pair_layers, self._pair_shapes, strict=True)
        pairs = [layer(read(values)).relu_().reshape(shape) for read, layer, shape in parts]
        totals = [pair.unflatten(1, (self._count, -1)).sum(2) for pair in pairs]
        seats = self.layer(torch.cat([self.read(values), *totals])).relu_()
        picks = [read(values) for read in self.read_picks]
        return torch.cat([seats[:, 0], 2 * seats.mean(1)]), [seats, *pairs, *picks]

    def judge(self, context: Tensor, seats: Tensor, *rest: Tensor) -> tuple[Tensor, Tensor]:
        pairs, picks = rest[: len(self.read_pairs)], rest[len(self.read_pairs) :]
        described = [seats, *pairs, *[seats] * len(picks)]
        wanted = self.wanted(context).split(self._widths)
        matches = [(d * w).sum(0) for d, w in zip(described, wanted, strict=True)]
        for place, pick in enumerate(picks, 1 + len(pairs)):
            matches[place] = (pick * matches[place][:, None]).sum(0)
        return torch.cat(matches), self.value(seats[:, 0] - seats.mean(1))[0, 0]


class FieldLayers(nn.Module):
    actions: Tensor  # things x actions: whether the action points at the thing

    def __init__(self, structure: Structure, context: int) -> None:
        """`context` is the width of the trunk's output."""
        super().__init__()
        self.sums = nn.ModuleList(map(_Sums, structure.piles))
        self.read_rest = _Read(structure.rest)
        self._groups: list[_Kinds | _Seats] = [_Kinds(k, context) for k in structure.kinds]
        if structure.seats:
            self._groups.append(_Seats(structure.seats, structure.pairs, structure.picks, context))
        self.kinds = nn.ModuleList(self._groups)
        none = np.zeros((0, len(structure.game.action_names)))
        actions = np.vstack([none, *(group.actions for group in self._groups)])
        self.register_buffer("actions", torch.tensor(actions).float(), persistent=False)
        self.size = len(structure.rest) + sum(group.size for group in self._groups)

    def describe(self, observations: Tensor) -> tuple[Tensor, list[list[Tensor]]]:
        """The trunk's inputs, and what `judge` needs."""
        values = observations.T.contiguous()
        if len(self.sums):
            values = torch.cat([values, *(sums(values) for sums in self.sums)])
        found = [group.describe(values) for group in self._groups]
        inputs = torch.cat([self.read_rest(values), *(summary for summary, _ in found)])
        return inputs.T, [described for _, described in found]

    def judge(
        self, context: Tensor, things: list[list[Tensor]], scores: Tensor, values: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The actions' scores and the position's value, with what the things add to them."""
        context = context.T.contiguous()
        matches = []
        for group, described in zip(self._groups, things, strict=True):
            match, worth = group.judge(context, *described)
            matches.append(match)
            values = values + worth
        if matches:
            scores = scores + torch.cat(matches).T @ self.actions
        return scores, values
