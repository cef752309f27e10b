"""The policy contract. Code that uses a policy calls `as_policy` once, and asks only for this."""

import enum
import functools
import hashlib
import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy import ndarray

from addams_env.errors import AddamsError
from addams_env.game import Game
from addams_env.runtime import arrays
from addams_env.seating.sampling import checked_probabilities, sample_actions, sample_evenly
from addams_env.seating.turns import Turns
from addams_env.support.checks import quoted
from addams_env.support.files import PathLike

if TYPE_CHECKING:
    from typing_extensions import TypeIs

# (observations, action masks, rng) -> actions, with one row a decision.
Policy = Callable[[ndarray, ndarray, np.random.Generator], ndarray]
_DIGEST_DIGITS = 16


class MemoryPolicy(Protocol):
    """The type of a policy with memory: any object that has the method `act(turns, rng)`.

    `act` gets a `Turns` and a NumPy `Generator`, and returns one legal action for each row. It
    keeps a separate memory for each of `turns.slot`.
    """

    def act(self, turns: Turns, rng: np.random.Generator) -> ndarray: ...


AnyPolicy = Policy | MemoryPolicy


class Cost(enum.Enum):
    """How long a policy takes to decide. The arena gives a quicker one more games at once.

    Attributes:
        RULE_OF_THUMB: About as long as the game's own step.
        QUICK: Some microseconds, as a small network takes.
        SEARCH: A millisecond or so.
        UNKNOWN: The default.
    """

    RULE_OF_THUMB = enum.auto()
    QUICK = enum.auto()
    SEARCH = enum.auto()
    UNKNOWN = enum.auto()


class BasePolicy:
    """A base class for a policy that tells the library about itself.

    A subclass defines `probabilities`, `__call__` or, if it has a memory, `act`. Everything else is
    optional. In the methods, `observations` is int8 of rows x observation size, `action_masks` is
    int8 of rows x actions, `turns` is a `Turns`, and `rng` is a NumPy `Generator`.

    Attributes:
        game: The `Game` that it was made for. It is refused for any other. None allows all.
        knows_rules: Whether it uses that game's boards, and so must be refused for other boards.
        deterministic: Whether it always plays its likeliest action. None means unknown.
        cost: A `Cost`, which says how long a decision takes.
        nodes: The budget of a search, if it is one.
        is_thread_safe: Whether the arena may call it from several threads at once.
        digest: Text that changes whenever its play does. A tournament can then reuse saved games.
        needs_history: Whether it must follow a game from the start.
    """

    game: Any = None
    knows_rules = False
    deterministic: bool | None = None
    cost = Cost.UNKNOWN
    nodes: int | None = None
    is_thread_safe = False
    digest: str | None = None
    has_memory = False  # set for a class that defines `act`
    needs_history = False
    has_probabilities = False  # set for a class that gives them for its own way of playing
    runs_in_kernels = False  # a batch can play it by itself; see runtime/compiled_policy.py

    def __init_subclass__(cls) -> None:
        """A class that plays in its own way keeps none of its parent's promises about play."""
        super().__init_subclass__()
        # A mixin's methods count as the class's own.
        mixins = (base for base in cls.__bases__ if not issubclass(base, BasePolicy))
        own = {*vars(cls), *(name for mixin in mixins for name in dir(mixin))}
        if "act" in own:
            cls.has_memory = True
        if own & {"__call__", "act", "probabilities"}:
            cls.has_probabilities = False  # its parent's methods stay, for it to call
            for name in {"deterministic", "cost", "is_thread_safe", "runs_in_kernels"} - own:
                setattr(cls, name, getattr(BasePolicy, name))
        if own & {"probabilities", "turn_probabilities", "recall_probabilities"}:
            cls.has_probabilities = True

    def __call__(
        self, observations: ndarray, action_masks: ndarray, rng: np.random.Generator
    ) -> ndarray:
        """Return one legal action for each row."""
        given = self.probabilities(observations, action_masks)
        if given is None:
            need = "has a memory, so call its act" if self.has_memory else "must define how to play"
            raise AddamsError(f"{self.name} {need}")
        return self._choose(checked_probabilities(given, np.asarray(action_masks)), rng)

    def act(self, turns: Turns, rng: np.random.Generator) -> ndarray:
        """Return one legal action for each row of `turns`."""
        return self(turns.observation, turns.action_mask, rng)

    def probabilities(self, observations: ndarray, action_masks: ndarray) -> ndarray | None:
        """Return how likely it is to play each action, as rows x actions, or None if unknown."""
        return None

    def turn_probabilities(self, turns: Turns) -> ndarray | None:
        """As `probabilities`, for a policy with memory. It must not change the memory."""
        return self.probabilities(turns.observation, turns.action_mask)

    def recall_probabilities(self, recalls: ndarray, action_masks: ndarray) -> ndarray | None:
        """As `probabilities`, for a tabular policy. `recalls` are hashes of all a seat has seen."""
        return None

    def action_values(self, observations: ndarray, action_masks: ndarray) -> ndarray | None:
        """Return the reward that it expects after each action, as rows x actions, or None."""
        return None

    def probabilities_and_values(
        self, observations: ndarray, action_masks: ndarray
    ) -> tuple[ndarray | None, ndarray | None]:
        """`probabilities` and `action_values`. A search can give both for the price of one."""
        values = self.action_values(observations, action_masks)
        return self.probabilities(observations, action_masks), values

    def save(self, path: PathLike, *, replace: bool = False) -> None:
        """Write the policy to `path`, which then works as its name. `replace` overwrites."""
        raise AddamsError(f"{self.name} can't be saved: it is code, not weights")

    def require_fit(self, game: Game, name: str) -> None:
        """Raise an error, which calls the policy `name`, if it wasn't made for `game`."""
        if self.game is not None:
            require_same_game(self.game, game, name, self.knows_rules)

    @functools.cached_property
    def name(self) -> str:
        """What results call this policy. By default it is the name of its class."""
        return getattr(self.original, "__name__", type(self.original).__name__)

    @property
    def original(self) -> Any:
        """The object that holds any memory: this one, unless it stands in for another."""
        return self

    @property
    def mode(self) -> str:
        """How it chooses, as results record it: `sampled`, `deterministic` or `own`."""
        return {None: "own", True: "deterministic", False: "sampled"}[self.deterministic]

    def digest_as(self, source: str) -> str | None:
        """Return `digest` joined with its `source`, since two policies may both say "v1"."""
        return None if self.digest is None else digest_of(repr((source, self.digest)).encode())

    def _choose(self, probabilities: ndarray, rng: np.random.Generator) -> ndarray:
        if self.deterministic:
            return probabilities.argmax(axis=1)
        return sample_actions(probabilities, rng)


class Adapted(BasePolicy):
    """A plain callable or an object with `act`, with whatever it declares of the contract."""

    mode = "own"

    def __init__(self, given: Any) -> None:
        def declared(name: str, kind: type) -> Any:
            value = getattr(given, name, None)
            return value if isinstance(value, kind) else getattr(BasePolicy, name)

        self._given, self.has_memory = given, _has_act(given)
        self.game, self.knows_rules = declared("game", Game), declared("knows_rules", bool)
        self.digest, self.deterministic = declared("digest", str), declared("deterministic", bool)

    def __call__(self, observations: ndarray, masks: ndarray, rng: np.random.Generator) -> ndarray:
        return self._given(observations, masks, rng)

    def act(self, turns: Turns, rng: np.random.Generator) -> ndarray:
        return self._given.act(turns, rng)

    def probabilities(self, observations: ndarray, masks: ndarray) -> ndarray | None:
        own = None if self.has_memory else getattr(self._given, "probabilities", None)
        return own(observations, masks) if callable(own) else None

    @property
    def original(self) -> Any:
        return self._given.original if isinstance(self._given, BasePolicy) else self._given


def as_policy(given: AnyPolicy) -> BasePolicy:
    """Any policy, with the whole contract."""
    if not isinstance(given, BasePolicy):
        return Adapted(given)
    for name, kind in ("game", Game | None), ("cost", Cost):
        if not isinstance(value := getattr(given, name), kind):
            wanted = f"an addams_env.{name.title()}"
            raise AddamsError(f"the {name} of {given.name} must be {wanted}, not {quoted(value)}")
    return given


def is_policy(thing: Any) -> "TypeIs[AnyPolicy]":
    return (callable(thing) and not inspect.isclass(thing)) or _has_act(thing)


def _has_act(thing: Any) -> bool:
    """A callable may have an `act` for some other purpose, so there it must take `turns` first."""
    if isinstance(thing, BasePolicy):
        return thing.has_memory
    act = getattr(thing, "act", None)
    if not callable(act) or inspect.isclass(thing):
        return False
    return not callable(thing) or next(iter(inspect.signature(act).parameters), "") == "turns"


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:_DIGEST_DIGITS]


def require_same_game(made_for: Game, game: Game, name: str, knows_rules: bool = False) -> None:
    """Options that the observation holds may differ, unless the policy `knows_rules`."""
    theirs = made_for.fit
    for key, value in game.fit.items():
        is_free = key in game.observed_options
        if is_free and knows_rules:
            is_free = _has_boards(made_for, game.options[key])
        if theirs.get(key) != value and not is_free:
            raise AddamsError(f"{name} was made for {misfit(key, theirs.get(key), game)}")


def misfit(key: str, theirs: Any, game: Game) -> str:
    """For an error: what a policy was made for, and what the game has instead."""
    if hasattr(ours := game.options.get(key), "digest"):
        advice = f"Each code is a digest of the contents. Give the game the same {key}"
        return f"{key} {theirs}, not {ours}. {advice}"
    return f"{key} {theirs}, not {game.fit[key]}"


def _has_boards(game: Game, option: Any) -> bool:
    """Whether an option's value is one or more of the game's boards."""
    known = {board.digest for board in game.boards}
    given = option if isinstance(option, tuple) else [option]
    return all(getattr(board, "digest", None) in known for board in given)


class _RandomPolicy(BasePolicy):
    """A policy that plays every legal action equally often.

    Call it as `random_policy(observations, action_masks, rng)`. The masks are rows x actions, and
    `rng` is a NumPy `Generator`. It returns one action for each row.
    """

    __name__ = "random_policy"
    deterministic, cost, is_thread_safe = False, Cost.RULE_OF_THUMB, True

    def __call__(
        self, observations: ndarray, action_masks: ndarray, rng: np.random.Generator
    ) -> ndarray:
        masks = arrays.int8_rows("action_masks", action_masks, np.shape(action_masks)[-1])
        return sample_evenly(masks, rng)

    def probabilities(self, observations: ndarray, action_masks: ndarray) -> ndarray:
        return action_masks / np.sum(action_masks, axis=1, keepdims=True)

    def __reduce__(self) -> str:
        return self.__name__  # there is only one, so that the engine can know it and play it itself


random_policy = _RandomPolicy()
