"""`Node`: one place in a game's tree, where chance moves one event at a time like a player."""

import functools
import operator
from collections.abc import Iterable, Iterator
from typing import Any, Self

import numpy as np

from addams_env.engine.seeds import checked_seed
from addams_env.errors import AddamsError
from addams_env.game import Game
from addams_env.runtime import explicit
from addams_env.runtime.batch import Batch
from addams_env.runtime.table import Table
from addams_env.runtime.viewable import Happening, Viewable
from addams_env.support.checks import quoted, whole_number


class Node(Viewable):
    """One node of a game's tree, in which chance moves like a player. A node never changes.

    A move is an action, or one outcome of a chance event such as a card or a spin. While chance is
    to move, every seat still knows only what it knew at the last decision.

    Args:
        game: The name of a game, or a `Game`.
        history: The moves that lead to this node. By default it is the root, before the deal.

    Attributes:
        is_chance: Whether chance moves next.
        depth: The length of `history`.
    """

    depth: int  # the length of `history`
    is_chance: bool
    _table: Table  # at this decision or end or, while chance moves, at the last decision
    _earlier: "Node | None"  # the last decision before this node
    _step: tuple[int, ...]  # the action there, and the outcomes since
    _reached: explicit.Reached

    def __new__(cls, game: str | Game, history: Iterable[int] = ()) -> "Node":
        return functools.reduce(cls.child, history, cls._reach(Table(game), None, ()))

    @property
    def history(self) -> tuple[int, ...]:
        """Every move so far."""
        return tuple(move for node in list(self._path())[::-1] for move in node._step)

    @property
    def game(self) -> Game:
        return self._table.game

    @property
    def is_dealt(self) -> bool:
        return not (self.is_chance and self._earlier is None)

    @property
    def is_over(self) -> bool:
        """Whether the game has been won or truncated."""
        return not (self.is_chance or self._table.is_playing)

    @property
    def player(self) -> int | None:
        """The seat to act, or None where chance moves or the game is over."""
        return None if self.is_chance or self.is_over else self._table.player

    @functools.cached_property
    def moves(self) -> tuple[int, ...]:
        """The legal actions or the possible outcomes, in order."""
        if self.is_over:
            return ()
        allowed = self._reached.ways[0] if self.is_chance else self.observe(self._table.player)[1]
        return tuple(allowed.nonzero()[0].tolist())

    def chances(self) -> dict[int, float]:
        """Return each outcome's probability. It is empty unless chance moves next."""
        ways = self._reached.ways[0][list(self.moves)].tolist() if self.is_chance else []
        total = sum(ways)
        return {move: count / total for move, count in zip(self.moves, ways, strict=False)}

    def move_name(self, move: int) -> str:
        """Return the name of `move`, such as `play_wild`, or `deal: gomez` for an outcome."""
        move = self._checked(move)
        if not self.is_chance:
            return self.game.action_names[move]
        topic = self.game.topics()[self._reached.topics[0]]
        return f"{topic.name}: {topic.labels[move] if topic.labels else move}"

    def child(self, move: int) -> "Node":
        """Return the node that `move` leads to."""
        if self.is_chance:
            return self._reach(self._table, self._earlier, (*self._step, self._checked(move)))
        return self._reach(self._table, self, (self._checked(move),))

    def rewards(self) -> list[float]:
        """Return each seat's reward, which is 0 until the game ends."""
        return self._table.rewards() if self.is_over else [0.0] * self.game.players

    def observe(self, seat: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the flat observation and the action mask of `seat`, as int8 arrays."""
        return self._dealt().observe(seat)

    def choices(self, seat: int) -> list[tuple["Node", int]]:
        """Return each node at which `seat` has decided so far, with the action that it took."""
        seat = whole_number("seat", seat, 0, self.game.players - 1)
        made = ((later._earlier, later._step) for later in self._path())
        return [(node, step[0]) for node, step in made if node and node._table.player == seat][::-1]

    def information(self, seat: int) -> str:
        """Return the information set of `seat` as text: all that it has seen and chosen."""
        names, choices = self.game.action_names, self.choices(seat)
        past = "".join(f"{node._question}\n> {names[action]}\n\n" for node, action in choices)
        if self.is_chance and (self._earlier is None or self._earlier.player == seat):
            return past
        return past + (self._question if seat == self.player else self.text(seat))

    def resample(self, seat: int, rng: np.random.Generator) -> "Node":
        """Return a random node that `seat` can't tell from this one.

        `rng` draws the hidden cards uniformly. The result doesn't depend on the true ones.
        """
        if self.is_chance:
            raise AddamsError("a node can't be resampled while chance is to move")
        log = self.witnessed(seat, since_deal=True)
        drawn = self.game.redeal(self.view(seat), log, rng)
        outcomes = {topic: iter(hidden) for topic, hidden in drawn.items()}
        twin, seen = Node(self.game), self._seen_moves(seat)
        for move in self.history[:seen]:
            hidden = outcomes.get(twin._reached.topics[0]) if twin.is_chance else None
            twin = twin.child(move if hidden is None else next(hidden))
        for _ in range(seen, self.depth):
            twin = twin.child(rng.choice(twin.moves))
        return twin

    def as_batch(self, seed: int | None = None) -> Batch:
        """Return this position as a `Batch` of one game. `seed` decides its spins and shuffles."""
        if self.is_chance:
            raise AddamsError("a batch can't start while chance is to move")
        return self._table.as_batch().clone(int(checked_seed(seed)))

    def __reduce__(self) -> tuple[Any, ...]:
        return Node, (self.game, self.history)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def __repr__(self) -> str:
        return f"Node({self.game!r}, {list(self.history)})"

    @classmethod
    def _reach(cls, table: Table, earlier: "Node | None", step: tuple[int, ...]) -> "Node":
        node = object.__new__(cls)
        node._earlier, node._step = earlier, step
        node.depth = len(step) + (0 if earlier is None else earlier.depth)
        moves, starts = np.array([step], explicit.MOVE), np.array([int(earlier is not None)])
        node._reached = reached = explicit.follow(table.game, table._states, moves, starts)
        node.is_chance = bool(reached.is_chance[0])
        node._table = table if node.is_chance else table._moved_to(reached.states)
        return node

    def _path(self) -> Iterator["Node"]:
        """This node, and then each earlier decision. Nodes share these, so memory stays linear."""
        node: Node | None = self
        while node is not None:
            yield node
            node = node._earlier

    def _latest_first(self) -> Iterator[Happening]:
        self._dealt()
        for node in self._path():
            if not node.is_chance:
                yield node._earlier._table.player if node._earlier else None, node._reached.events

    def _dealt_states(self) -> np.ndarray:
        return self._dealt()._states

    @functools.cached_property
    def _question(self) -> str:
        return self.text(self.player)

    def _seen_moves(self, seat: int) -> int:
        """The length of the history, without the choices that others have committed in secret."""
        node = self
        while self.game.properties.is_simultaneous and node._earlier is not None:
            is_silent = len(node._step) == 1 and not len(node._reached.events)
            if node._earlier.player == seat or not is_silent:
                break
            node = node._earlier
        return node.depth

    def _dealt(self) -> Table:
        if not self.is_dealt:
            raise AddamsError("there is nothing to see until the deal is over")
        return self._table

    def _checked(self, move: Any) -> int:
        if isinstance(move, int | np.integer) and move in self.moves:
            return operator.index(move)
        if self.is_over:
            raise AddamsError("the game is over, so there are no more moves")
        if self.is_chance:
            raise AddamsError(f"outcome {quoted(move)} is impossible; choose from {self.moves}")
        raise self._table.illegal_action(move, self._table.player)
