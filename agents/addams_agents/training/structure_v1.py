"""The structure of `fields-v1`, the network of runs stored before games declared their axes.

It guesses from lengths and names. Its mistakes stay, since stored weights have their shapes.
"""

import re
from dataclasses import replace

import numpy as np

from addams_agents.training.structure import MAX_KINDS, Structure
from addams_env.engine.layout import PLACE, SEAT, SQUARE, Field


class GuessedStructure(Structure):
    def fields_with_axes(self) -> list[Field]:
        players, given = self.game.players, self.game.observation_layout.fields.values()
        fields = [replace(f, labels=()) if f.encoding == "names" else f for f in given]
        sizes = (f.size for f in fields if f.encoding == "one-hot" and not f.labels)
        seats = min((size for size in sizes if players <= size <= MAX_KINDS), default=players)
        piles = [f for f in fields if f.labels and f.shape[1:] and f.shape[-2] > MAX_KINDS]

        def axes(field: Field) -> tuple[str, ...]:
            words = [""] * (len(field.shape) - 1) + ["\n".join(field.labels) or SQUARE]
            if field in piles:
                words[-2] = PLACE
            if field.encoding == "thermometer" and field.shape[-1] in (p.shape[-2] for p in piles):
                words[-1] = PLACE
            if field.shape[0] == seats and (field.shape[1:] or not field.labels):
                words[0] = SEAT
            return tuple(words)

        return [replace(field, axes=axes(field)) for field in fields]

    def pointing_at(self, axis: str, length: int) -> np.ndarray:
        """An axis of labels is named by those labels."""
        is_numbered = axis in (SEAT, SQUARE)
        phrases = [f"{axis}_{n}" for n in range(length)] if is_numbered else axis.split("\n")
        words = [re.compile(f"(^|_){re.escape(phrase)}(_|$)") for phrase in phrases]
        found = [[bool(word.search(name)) for name in self.game.action_names] for word in words]
        named = np.array(found, np.bool_).reshape(length, len(self.game.action_names))
        return named | super().pointing_at(axis, length)
