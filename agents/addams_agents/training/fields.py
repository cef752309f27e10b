"""Features of a raw observation, with weights shared among things of one kind.

The kinds are read off the layout, so they hold no knowledge of how to play:

- places, such as a pile's: the long axis before a field's labels, and thermometers as long;
- seats: the fields whose first axis has a row for each player;
- labels, such as guests: those that several fields list, and that actions' names mention;
- squares: the long, unlabelled axis of the seats' one-hot field, if actions' names number them.

One small layer describes every thing of a kind, from the values that concern it. The trunk gets
weighted sums of those descriptions. An action is also scored by the descriptions of the things
that its name mentions, so what is learned of one guest or square holds for all.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor, nn

from addams_agents.games.catalog import knowledge_class
from addams_env import Game
from addams_env.engine.layout import Field

_LONG = 9  # from here up, an axis is a row of squares or places
_WIDE, _NARROW = 16, 8  # numbers in the description of one of a few things, or of many
_TOP_PLACES = 3  # the trunk gets these as they are, too
# Each sum starts by weighing thing number n by exp(-n / reach), and learns from there.
_EVENLY = 1e6
_SEAT_REACHES, _LABEL_REACHES, _PLACE_REACHES = (0.1, _EVENLY), (_EVENLY,), (0.3, 2, 8, _EVENLY)


class Kind(NamedTuple):
    columns: ndarray  # things x values: where in the observation each thing's values are
    mentions: ndarray  # things x actions: whether the action's name mentions the thing
    reaches: Sequence[float]  # one for each sum


class _Survey:
    """Finds the kinds of thing in a game's observation."""

    def __init__(self, game: Game) -> None:
        self._game, self._layout = game, game.observation_layout
        self._knowledge = knowledge_class(type(game))
        fields = [  # the labels of "names" are of its values, and not of an axis
            replace(f, labels=()) if f.encoding == "names" else f
            for f in self._layout.fields.values()
        ]
        self._piles = [f for f in fields if f.labels and len(f.shape) > 1 and f.shape[-2] >= _LONG]
        self._depths = sorted({f.shape[-2] for f in self._piles})
        thermometers = (f for f in fields if f.encoding == "thermometer")
        self._sizes = [f for f in thermometers if f.shape[-1] in self._depths]
        self._plain = [f for f in fields if f not in self._piles + self._sizes]

    def plain_columns(self) -> ndarray:
        tops = [self._along(f, -2)[:_TOP_PLACES] for f in self._piles]
        return np.concatenate([*(self._along(f, 0) for f in self._plain), *tops], axis=None)

    def kinds(self) -> Iterator[Kind]:
        for depth in self._depths:
            blocks = [self._along(f, -2) for f in self._piles if f.shape[-2] == depth]
            blocks += [self._along(f, -1) for f in self._sizes if f.shape[-1] == depth]
            nothing = np.zeros((depth, len(self._game.action_names)), np.bool_)
            yield Kind(np.hstack(blocks), nothing, _PLACE_REACHES)
        players = self._seat_count()
        seated = [
            f for f in self._plain if f.shape[0] == players and not (f.labels and not f.shape[1:])
        ]
        if seated:
            mentions = self._mentions(map(self._knowledge.seat_word.format, range(players)))
            yield Kind(np.hstack([self._along(f, 0) for f in seated]), mentions, _SEAT_REACHES)
        for labels in dict.fromkeys(tuple(f.labels) for f in self._plain if f.labels):
            blocks = [self._along(f, -1) for f in self._plain if tuple(f.labels) == labels]
            mentions = self._mentions(labels)
            if len(blocks) > 1 and mentions.any(axis=1).all():
                yield Kind(np.hstack(blocks), mentions, _LABEL_REACHES)
        for field in self._plain:
            is_row = field.encoding == "one-hot" and not field.labels and field in seated
            if is_row and field.shape[-1] >= _LONG:
                mentions = self._mentions(
                    map(self._knowledge.square_word.format, range(field.shape[-1]))
                )
                if mentions.any():
                    yield Kind(self._along(field, -1), mentions, ())

    def _seat_count(self) -> int:
        """A layout for several table sizes has rows for the largest."""
        picks = (f for f in self._plain if f.encoding == "one-hot" and not f.labels)
        players = self._game.players
        return min((f.size for f in picks if players <= f.size < _LONG), default=players)

    def _along(self, field: Field, axis: int) -> ndarray:
        """The field's columns, with a row for each step along `axis`."""
        block = np.arange(self._layout.size)[self._layout.slices[field.name]].reshape(field.shape)
        return np.moveaxis(block, axis, 0).reshape(field.shape[axis], -1)

    def _mentions(self, phrases: Iterable[str]) -> ndarray:
        words = [re.compile(f"(^|_){re.escape(phrase)}(_|$)") for phrase in phrases]
        return np.array([[bool(w.search(name)) for name in self._game.action_names] for w in words])


class _Things(nn.Module):
    """The layer of one kind. Rows come last in its tensors, which is quickest for small layers."""

    columns: Tensor
    mentions: Tensor

    def __init__(self, kind: Kind) -> None:
        super().__init__()
        count, values = kind.columns.shape
        self.width = _WIDE if count < _LONG else _NARROW
        self.is_mentioned = bool(kind.mentions.any())
        self.register_buffer("columns", torch.tensor(kind.columns.T.ravel()), persistent=False)
        self.register_buffer("mentions", torch.tensor(kind.mentions).float(), persistent=False)
        self.weight = nn.Parameter(torch.randn(self.width, values) * (2 / min(values, 8)) ** 0.5)
        self.bias = nn.Parameter(torch.zeros(self.width, count, 1))
        sums = (-torch.arange(count) / torch.tensor(kind.reaches).reshape(-1, 1)).exp()
        self.sums = nn.Parameter(sums / sums.sum(1, keepdim=True) ** 0.5)

    def forward(self, observations: Tensor) -> Tensor:
        """The descriptions: width x things x rows."""
        values = observations.index_select(0, self.columns).reshape(self.weight.shape[1], -1)
        described = (self.weight @ values).reshape(*self.bias.shape[:2], -1)
        return (described + self.bias.to(described.dtype)).relu_()


class FieldFeatures(nn.Module):
    plain: Tensor

    def __init__(self, game: Game) -> None:
        super().__init__()
        survey = _Survey(game)
        self._kinds = [_Things(kind) for kind in survey.kinds()]
        self.kinds = nn.ModuleList(self._kinds)
        self.register_buffer("plain", torch.tensor(survey.plain_columns()), persistent=False)
        self.size = len(self.plain) + sum(kind.width * len(kind.sums) for kind in self._kinds)
        self.queries = sum(kind.width for kind in self._kinds if kind.is_mentioned)

    def forward(self, observations: Tensor) -> tuple[Tensor, list[Tensor]]:
        """The trunk's inputs, and each kind's descriptions."""
        turned = observations.T.contiguous()
        things = [kind(turned) for kind in self._kinds]
        parts = [turned.index_select(0, self.plain)]
        for kind, described in zip(self._kinds, things, strict=True):
            if len(kind.sums):
                parts.append((kind.sums.expand(kind.width, -1, -1) @ described).flatten(0, 1))
        return torch.cat(parts).T, things

    def action_scores(self, things: list[Tensor], queries: Tensor) -> Tensor | float:
        """How well the things that each action mentions match what the trunk looks for."""
        named = [pair for pair in zip(self._kinds, things, strict=True) if pair[0].is_mentioned]
        if not named:
            return 0.0
        wanted = queries.T.contiguous().split([kind.width for kind, _ in named])
        matches = [(d * w[:, None]).sum(0) for (_, d), w in zip(named, wanted, strict=True)]
        return torch.cat(matches).T @ torch.cat([kind.mentions for kind, _ in named])
