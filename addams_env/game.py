"""`Game`: one game with its options settled. Engines, adapters and policies are built from it."""

import abc
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from addams_env.checks import whole_number
from addams_env.engine.events import DEAL, TRUNCATE, WIN
from addams_env.engine.layout import Field, Layout
from addams_env.engine.pickling import OwnsArrays
from addams_env.errors import IllegalActionError

DEFAULT_MAX_CYCLES = 2000
MAX_CYCLES_LIMIT = 1_000_000
VERSION = 0  # the -vN of the registered ids; it changes whenever a seed could play out differently
# Numba recognises a dtype that it has seen at once, but compares an equal one field by field.
_RULES_TYPES: dict[np.dtype, np.dtype] = {}


def agent_name(seat: int) -> str:
    return f"player_{seat}"


class Game(OwnsArrays, abc.ABC):
    """The description of a game: its spaces, names and settings. It holds no position."""

    state_type: np.dtype  # of the record that the game's kernels work on
    event_names: tuple[str, ...]
    folders: tuple[Path, ...]  # where those kernels are, for the disk cache
    version = VERSION
    is_common = True  # whether these settings are worth compiling a large batch's loops for
    drawing_module: str  # has draw(scene) and moments(view, events); needs the render extra

    def __init__(
        self,
        name: str,
        options: dict[str, Any],
        action_names: Iterable[str],
        observation_fields: Sequence[Field],
        secret_fields: Sequence[Field],
        settings_type: list[Any],
        settings: dict[str, Any],
    ) -> None:
        options["max_cycles"] = whole_number(
            "max_cycles", options["max_cycles"], 1, MAX_CYCLES_LIMIT
        )
        self.name = name
        self.options = options  # every option, defaults included
        self.players: int = options["players"]
        self.action_names = tuple(action_names)
        self.observation_layout = Layout(observation_fields)
        self.state_layout = Layout([*observation_fields, *secret_fields])

        offsets = self.state_layout.offsets
        common = {
            "players": self.players,
            "max_cycles": options["max_cycles"],
            "action_count": len(self.action_names),
            "observation_size": self.observation_layout.size,
        }
        at = np.dtype([(field, np.uint16) for field in offsets])
        rules_type = np.dtype(
            [*((key, np.int32) for key in common), ("at", at), *settings_type], align=True
        )
        self.rules = np.zeros(1, _RULES_TYPES.setdefault(rules_type, rules_type))
        self.rules["at"] = tuple(offsets.values())
        for setting, value in (common | settings).items():
            if np.ndim(value):
                self.rules[setting][0, : len(value)] = value
            else:
                self.rules[setting] = value

    @abc.abstractmethod
    def view(self, state: np.void, viewer: int | None) -> Any:
        """The table as a seat (or for None a spectator) may see it. Its str() is the text view."""

    @abc.abstractmethod
    def describe_own_event(self, kind: int, who: str, value: int | None, detail: int) -> str:
        """A sentence for one of this game's own kinds of event. `value` is None if hidden."""

    def describe_event(self, event: np.void, viewer: int | None = None) -> str:
        """A sentence for an event, as a seat (or for None a spectator) witnessed it."""
        _, kind, seat, value, detail, seen_by = event.item()
        if kind == DEAL:
            return "The cards are dealt."
        if kind == WIN:
            return f"{agent_name(seat)} wins!"
        if kind == TRUNCATE:
            return "The game reaches max_cycles with no winner."
        is_seen = viewer is None or seen_by >> viewer & 1
        return self.describe_own_event(kind, agent_name(seat), value if is_seen else None, detail)

    @property
    def fit(self) -> dict[str, Any]:
        """All that a policy made for this game may rely on. An edition appears as its digest."""
        options = {key: getattr(value, "digest", value) for key, value in self.options.items()}
        del options["max_cycles"]
        return {"game": self.name, "game version": self.version, **options}

    def json_options(self) -> dict[str, Any]:
        """The options as plain data, edition embedded: `game(name, **these)` rebuilds this game."""
        return dict(self.options)

    def illegal_action(self, action: object, mask: np.ndarray, who: str) -> IllegalActionError:
        """The error for an action outside `mask`."""
        legal = ", ".join(f"{a} ({self.action_names[a]})" for a in np.flatnonzero(mask))
        is_named = isinstance(action, int | np.integer) and 0 <= action < len(self.action_names)
        shown = f"{action} ({self.action_names[action]})" if is_named else repr(action)  # type: ignore[call-overload]
        return IllegalActionError(f"action {shown} is illegal for {who}; legal actions: {legal}")

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        # NumPy's copy has junk between its fields, and compiled loops are cached by these bytes.
        copied = self.rules
        self.rules = np.zeros(1, _RULES_TYPES.setdefault(copied.dtype, copied.dtype))
        for setting in copied.dtype.names or ():
            self.rules[setting] = copied[setting]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Game) and (self.name, self.options) == (other.name, other.options)

    def __hash__(self) -> int:
        return hash((self.name, self.players))

    def __repr__(self) -> str:
        options = ", ".join(f"{key}={value}" for key, value in self.options.items())
        return f"{self.name}({options})"
