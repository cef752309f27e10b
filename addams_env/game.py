"""`Game`: what a game declares. An instance has its options settled, and never changes."""

import abc
import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np

from addams_env.engine import contract, events
from addams_env.engine.compile.cache import digest, reach
from addams_env.engine.contract import agent_name
from addams_env.engine.fields import MAX_WIDTH
from addams_env.engine.layout import Field, Layout
from addams_env.errors import AddamsError, IllegalActionError
from addams_env.options import Options
from addams_env.position import Given, Position
from addams_env.support.checks import one_of, unknown
from addams_env.support.files import validate
from addams_env.support.frozen import Frozen, FrozenDict


class Properties(NamedTuple):
    """What kind of game this is. Tools read these flags, and never the game's name.

    Attributes:
        has_choices: Whether a player ever has more than one legal action.
        is_simultaneous: Whether two players choose at once, in secret.
        hides_information: Whether part of the position is unknown to some player.
        has_secrets: Whether one player may know something that another doesn't.
    """

    has_choices: bool = True
    is_simultaneous: bool = False
    hides_information: bool = False
    has_secrets: bool = False


class Statistic(NamedTuple):
    """One thing that `addams stats` counts, over some whole games.

    Attributes:
        kind: How to sum it up: `"per_game"`, `"lengths"`, `"shares"` or `"win_rates"`.
        title: Its heading in the report.
        values: An integer for each time that it came up.
        labels: The names of those integers. For lengths, it holds only their unit.
        winners: For win rates, the value that each game's winner had.
    """

    kind: Literal["per_game", "lengths", "shares", "win_rates"]
    title: str
    values: np.ndarray
    labels: Sequence[str] = ()
    winners: np.ndarray | None = None


class Topic(NamedTuple):
    """One kind of chance event, such as a spin or the deal of a card.

    Attributes:
        name: What the event decides.
        labels: The names of its outcomes. Leave it empty if they are plain numbers.
        changes_no_result: True if the outcome can't change whether this step ends the game, or who
            wins it. Solvers then skip the event.
    """

    name: str
    labels: Sequence[str] = ()
    # Whether the step ends the game, and who wins, is settled before it. Solvers then skip it.
    changes_no_result: bool = False


@dataclass(frozen=True, eq=False)
class Code:
    """What compiled code is specific to. Games that differ only in their settings share one."""

    label: str
    sources: tuple[Path | None, ...]  # the folders of its kernels
    rules_type: np.dtype


class Game(Frozen, abc.ABC):
    """A game's rules with all its options chosen. It deals no cards, and it never changes.

    Make one with `addams_env.game`. Every interface takes it in place of a name. To write your own
    game, extend this class and add the kernels that docs/variants.md describes.

    Attributes:
        name: The name that it is registered under.
        options: Every option and its value, including the defaults.
        players: The number of seats.
        max_cycles: The time limit, in duels or spins.
        action_names: The name of each action. Action 0 is `wait`.
        observation_layout: The `Layout` of an observation's fields.
        state_layout: The `Layout` of `state()`, which adds the hidden fields.
        event_names: The name of each `kind` of event.
        properties: The game's `Properties`.
    """

    name: ClassVar[str]
    version: ClassVar[int] = 0  # the -vN of its ids: raise it if a seed could play out differently
    options_type: ClassVar[type[Options]] = Options
    properties: ClassVar[Properties] = Properties()
    state_type: ClassVar[np.dtype]  # from `contract.state_type`
    setting_fields: ClassVar[Sequence[tuple[Any, ...]]] = ()  # of `play.rules`
    event_names: ClassVar[tuple[str, ...]] = events.COMMON_EVENTS
    counted_events: ClassVar[tuple[str, ...]] = ()  # what `statistics` reads, besides `win`
    deal_sentence: ClassVar[str] = "The game begins."  # of every game's first event
    cycle_name: ClassVar[str] = "turns"  # what `max_cycles` counts
    drawing_module: ClassVar[str | None] = None  # has draw(canvas, scene) and moments(view, events)
    position_type: ClassVar[type[Position] | None] = None  # its positions, as plain data

    def __init_subclass__(cls) -> None:
        """A kernel under a name that nothing calls would leave the rules as they were."""
        for name in vars(cls):
            code = getattr(getattr(cls, name), "__code__", None)
            first = code.co_varnames[0] if code and code.co_argcount else None
            if first == "self" and name in contract.REPLACEABLE:
                raise AddamsError(f"{cls.__name__}.{name} is a kernel, so make it a @staticmethod")
            if first == "play" and name not in contract.REPLACEABLE:
                cause = unknown("kernel", name, sorted(contract.REPLACEABLE))
                raise AddamsError(f"{cls.__name__}: {cause}")

    def __init__(self, /, **options: Any) -> None:
        if "name" not in vars(type(self)):  # or its results would pass for its parent's
            raise AddamsError(f"give {type(self).__name__} a name of its own")
        for option in options:
            one_of(f"{self.name} option", option, self.options_type.model_fields)
        given = None if options.get("position") is None else Given.read(options["position"])
        if given:
            self._model = given.settle(type(self), options)
        else:
            self._model = validate(self.options_type, options, self.name)
        self.options: dict[str, Any] = self._listed_options()
        self.players, self.max_cycles = self._model.players, self._model.max_cycles
        if not 2 <= self.players <= contract.MAX_PLAYERS:
            raise AddamsError(f"a game needs 2 to {contract.MAX_PLAYERS} players")
        self.action_names = "wait", *self.choices()
        if len(self.action_names) > MAX_WIDTH:
            raise AddamsError(f"a game can have up to {MAX_WIDTH:,} actions")
        seen = self.observation_fields()
        self.observation_layout = Layout(seen)
        self.state_layout = Layout([*seen, *self.secret_fields()])
        self.code = _code(_author_of_rules(type(self)), self.state_type, *self._rules_fields())
        self.position = given.as_start(self) if given else None
        if given:
            self._model = self._model.model_copy(update={"position": self.position})
            self.options = self._listed_options()
        self.rules = self.rules_from(self.position)
        self.freeze()

    @abc.abstractmethod
    def choices(self) -> Sequence[str]:
        """Return the names of the actions that come after action 0, `wait`."""

    def targets(self) -> Mapping[str, Mapping[str, int]]:
        """Return what actions point at: for an action's name, an index on some of the axes."""
        return {}

    @abc.abstractmethod
    def observation_fields(self) -> Sequence[Field]:
        """Return the fields of an observation, in order."""

    def secret_fields(self) -> Sequence[Field]:
        """Return the fields that `state()` holds after seat 0's observation."""
        return ()

    def settings(self) -> dict[str, Any]:
        """Return a value for each of the `setting_fields` that has no option of the same name."""
        return {}

    @property
    def boards(self) -> Sequence[Any]:
        """The boards from which each new game draws one. It is empty if the board is fixed.

        Each has a `digest` of how it plays, which is also the last word of its str().
        """
        return ()

    def board_settings(self) -> Iterable[dict[str, Any]]:
        """Return, for each board, the settings that belong to that board."""
        return [{}]

    def on_board(self, index: int) -> "Game":
        """Return this game with only `boards[index]`. On that board, a seed plays alike in both."""
        return self

    def require_one_board(self, use: str) -> None:
        if self.boards:
            raise AddamsError(
                f"{use} needs a game with one board, and this one has {len(self.boards):,}: "
                "give it one, or take game.on_board(index)"
            )

    @property
    def observed_options(self) -> tuple[str, ...]:
        """The options that the observation describes. Weights fit every value of these."""
        return ()

    @abc.abstractmethod
    def view(self, state: np.void, viewer: int | None) -> Any:
        """Return what the seat `viewer` may see of `state`, or all of it if `viewer` is None.

        The result's str() is the text view.
        """

    def is_out(self, state: np.void, seat: int) -> bool:
        """Return whether `seat` is out of the game in `state`. It then can't win by a forfeit."""
        return False

    def menu(self, view: Any, actions: Sequence[str]) -> dict[int, str]:
        """Return the choices to offer a person, as a number to type and words for each.

        `view` is what the person sees. `actions` names the legal actions, in the menu's order.
        """
        return dict(enumerate(actions, start=1))

    def screen(self, view: Any) -> str:
        """Return `view` as text that is laid out for a person at a terminal."""
        return str(view)

    def rulebook(self) -> str:
        """Return the rules in words, for a language model or a person in `addams play`."""
        return ""

    def checked_rulebook(self) -> str:
        """Return `rulebook` with the time limit added. A variant must have its own `rulebook`."""
        writer = next(base for base in type(self).__mro__ if "rulebook" in vars(base))
        if not issubclass(writer, _author_of_rules(type(self))):
            raise AddamsError(f"{self.name} has no rules in words: give its class a `rulebook`")
        limit = f"If nobody has won after {self.max_cycles} {self.cycle_name}, the game is a draw."
        start = " This game begins at a set position, not at the deal." * bool(self.position)
        return f"{self.rulebook()}\n{limit}{start}"

    def describe_own_event(self, kind: int, who: str, value: int | None, detail: int) -> str:
        """Return a sentence for an event of a `kind` that this game added.

        `who` names the event's seat. `value` and `detail` are the event's, but `value` is None if
        the reader didn't see it.
        """
        return f"{who}: {self.event_names[kind]} {'?' if value is None else value}."

    def topics(self) -> Sequence[Topic]:
        """Return the kinds of chance event. A kernel names one by its index in this list."""
        return [Topic("chance")]

    def redeal(
        self, view: Any, log: np.ndarray, rng: np.random.Generator
    ) -> dict[int, Sequence[int]]:
        """Draw hidden outcomes at random, so that they fit everything that one seat knows.

        Args:
            view: What the seat sees now.
            log: The events that it has seen since the deal.
            rng: The source of randomness.

        Returns:
            For the index of each topic whose outcomes are hidden, those outcomes in order.
        """
        if self.properties.hides_information:
            raise AddamsError(f"{self.name} can't be resampled: its class defines no `redeal`")
        return {}

    def restore_knowledge(
        self,
        worlds: np.ndarray,
        state: np.void,
        witnessed: Callable[[], np.ndarray],
        rng: np.random.Generator,
    ) -> None:
        """Add to sampled worlds whatever the seat to act knows beyond its observation.

        Args:
            worlds: States that were sampled from its observation, to change in place. It sits in
                their seat 0.
            state: The true state.
            witnessed: A function that gives the events that it has seen since the deal.
            rng: The source of randomness.
        """
        return

    def statistics(self, log: np.ndarray, games: int) -> dict[str, Statistic]:
        """Return this game's own figures for `addams stats`, by name.

        `log` holds the `counted_events` of `games` whole games, in order and game by game.
        """
        return {}

    @property
    def setup_decisions(self) -> int:
        """How many of a game's first decisions `addams stats` makes at random."""
        return 0

    @property
    def is_standard(self) -> bool:
        """Whether these options are used enough to compile a large batch's step for them alone."""
        return True

    def describe_event(self, event: np.void, viewer: int | None = None) -> str:
        """Return a sentence for `event`, with only what the seat `viewer` saw. None sees all."""
        _, kind, seat, value, detail, seen_by = event.item()
        if kind < len(events.COMMON_EVENTS):
            sentence = events.COMMON_SENTENCES[kind]
            return sentence.format(who=agent_name(seat), deal_sentence=self.deal_sentence)
        is_seen = viewer is None or seen_by >> viewer & 1
        return self.describe_own_event(kind, agent_name(seat), value if is_seen else None, detail)

    @property
    def fit(self) -> dict[str, Any]:
        """Plain data that identifies the game and options for which a policy was made.

        An edition appears as a short hash. `max_cycles` and `position` are left out.
        """
        plain = self.json_options()
        options = {k: getattr(v, "digest", plain.get(k)) for k, v in self.options.items()}
        options = {k: v for k, v in options.items() if k not in ("max_cycles", "position")}
        return {"game": self.name, "game version": self.version, **options}

    def json_options(self) -> dict[str, Any]:
        """Return the options as plain data, from which `addams_env.game` can rebuild this game."""
        return self._model.model_dump(mode="json", exclude_none=True)

    def illegal_action(self, action: object, mask: np.ndarray, who: str) -> IllegalActionError:
        """Return the error to raise when the player `who` sends an `action` outside `mask`."""
        legal = ", ".join(f"{a} ({self.action_names[a]})" for a in np.flatnonzero(mask))
        is_named = isinstance(action, int | np.integer) and 0 <= action < len(self.action_names)
        shown = f"{action} ({self.action_names[action]})" if is_named else repr(action)  # type: ignore[call-overload]
        return IllegalActionError(f"action {shown} is illegal for {who}; legal actions: {legal}")

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial(type(self), **self.options), ()

    def __deepcopy__(self, memo: dict[int, Any]) -> "Game":
        return self

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self.options == other.options

    def __hash__(self) -> int:
        return hash((self.name, self.players))

    def __repr__(self) -> str:
        declared = self.options_type.model_fields
        options = ", ".join(
            f"{key}={value}"
            for key, value in self.options.items()
            if declared[key].repr or value != declared[key].default
        )
        return f"{self.name}({options})"

    def _listed_options(self) -> dict[str, Any]:
        """Defaults included, but `position` only if there is one."""
        return FrozenDict({k: v for k, v in self._model if k != "position" or v is not None})

    def _rules_fields(self) -> list[tuple[Any, ...]]:
        at = np.dtype([(field, np.uint16) for field in self.state_layout.offsets])
        numbers = "players", "action_count", "observation_size", "board_count", "board_number"
        sizes = [(name, np.int32) for name in numbers]
        position = ("has_position", np.bool_), ("position", self.state_type)
        return [*sizes, ("at", at), *self.setting_fields, *position]

    def rules_from(self, position: Position | None) -> np.ndarray:
        """For the engine: what kernels read, for games that start from `position` or a deal."""
        rules = np.zeros(len(self.boards) or 1, self.code.rules_type)
        if position is not None:
            rules["has_position"], rules["position"] = True, position.to_state(self)
        rules["players"], rules["action_count"] = self.players, len(self.action_names)
        rules["observation_size"] = self.observation_layout.size
        rules["board_count"], rules["board_number"] = len(rules), range(len(rules))
        rules["at"] = tuple(self.state_layout.offsets.values())
        for board, own in zip(range(len(rules)), self.board_settings(), strict=True):
            self._store_settings(rules[board : board + 1], self.options | own | self.settings())
        return np.frombuffer(rules.tobytes(), rules.dtype)  # which nothing can write to

    def _store_settings(self, rules: np.ndarray, values: dict[str, Any]) -> None:
        for setting, *_ in self.setting_fields:
            if setting not in values:
                raise AddamsError(f"{self.name}: {setting} is neither an option nor in settings()")
            if not _store(rules[setting], values[setting]):
                kind = rules.dtype[setting]
                raise AddamsError(f"{self.name}: {setting} {values[setting]!r} doesn't fit {kind}")


def _store(field: np.ndarray, value: Any) -> bool:
    """Whether a record's field took the value unchanged. A list may fill only its start."""
    place = field[0, : len(value)] if np.ndim(value) else field
    try:
        place[...] = value
    except (OverflowError, ValueError, TypeError):
        return False
    return place.dtype.kind == "f" or bool(np.all(place == value))


def _kernels(kind: type) -> dict[str, Any]:
    return {
        name: getattr(kind, name) for name in sorted(contract.REPLACEABLE) if hasattr(kind, name)
    }


def _author_of_rules(kind: type[Game]) -> type:
    """The most general class with the same kernels, whose compiled code this one can share."""
    return next(base for base in reversed(kind.__mro__) if _kernels(base) == _kernels(kind))


@functools.cache
def _code(author: type, state_type: np.dtype, *rules_fields: tuple[Any, ...]) -> Code:
    """The last field of the rules names the class, so that compiling can find its kernels."""
    kernels = _kernels(author).values()
    sources, constants = reach(kernels)
    places = [(Path(k.__code__.co_filename).name, k.__code__.co_firstlineno) for k in kernels]
    name = getattr(author, "name", "")
    label = digest(sources, repr((name, places, constants, state_type, rules_fields)))
    if contract.CLASSES.setdefault(label, author) is not author:  # its file was run again
        sources = (None,)
        contract.CLASSES[label := digest(sources, label)] = author
    return Code(label, sources, np.dtype([*rules_fields, (label, np.int8)], align=True))
