"""`Node`: one place in a game's tree, where chance moves one event at a time like a player."""

import functools
import operator
from collections.abc import Iterable
from typing import Any, Self

import numpy as np

from addams_env.engine.seeds import checked_seed
from addams_env.errors import AddamsError
from addams_env.game import Game
from addams_env.runtime import explicit
from addams_env.runtime.batch import Batch
from addams_env.runtime.table import Table
from addams_env.support.checks import quoted, whole_number


class Node:
    """The start of a game, before the deal, or where `history` leads. A node never changes.

    A move is an action, or the outcome of a chance event. While chance is to move, every seat
    still knows only what it knew at the last decision.
    """

    history: tuple[int, ...]
    is_chance: bool
    _table: Table  # at this decision or end or, while chance moves, at the last decision
    _earlier: "Node | None"  # the last decision before this node
    _reached: explicit.Reached
    _start: int  # where the outcomes since that decision begin in `history`

    def __new__(cls, game: str | Game, history: Iterable[int] = ()) -> "Node":
        table = Table(game, events=True)
        start = cls._reach(table, None, (), 0)
        return functools.reduce(cls.child, history, start)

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
        """Each outcome's probability, where chance moves."""
        ways = self._reached.ways[0][list(self.moves)].tolist() if self.is_chance else []
        total = sum(ways)
        return {move: count / total for move, count in zip(self.moves, ways, strict=False)}

    def move_name(self, move: int) -> str:
        """Such as `play_wild`, or for an outcome `deal: gomez`."""
        move = self._checked(move)
        if not self.is_chance:
            return self.game.action_names[move]
        topic = self.game.topics()[self._reached.topics[0]]
        return f"{topic.name}: {topic.labels[move] if topic.labels else move}"

    def child(self, move: int) -> "Node":
        """Where an action, or an outcome of chance, leads."""
        history = *self.history, self._checked(move)
        if self.is_chance:
            return self._reach(self._table, self._earlier, history, self._start)
        return self._reach(self._table, self, history, len(history))

    def rewards(self) -> list[float]:
        """Each seat's reward, which is 0 until the end."""
        return self._table.rewards() if self.is_over else [0.0] * self.game.players

    def observe(self, seat: int) -> tuple[np.ndarray, np.ndarray]:
        """A seat's observation and action mask."""
        return self._dealt().observe(seat)

    def view(self, viewer: int | None) -> Any:
        """The table as a seat, or for None a spectator, sees it."""
        return self._dealt().view(viewer)

    def text(self, viewer: int | None, *, since_deal: bool = False) -> str:
        """The news since the viewer last chose, and its view."""
        return self._dealt().text(viewer, since_deal=since_deal)

    def witnessed(self, seat: int, *, since_deal: bool = False) -> np.ndarray:
        """The events since a seat last chose."""
        return self._dealt().witnessed(seat, since_deal=since_deal)

    def choices(self, seat: int) -> list[tuple["Node", int]]:
        """Each of a seat's decisions so far, and the action that it took."""
        seat, found, node = whole_number("seat", seat, 0, self.game.players - 1), [], self
        while node._earlier is not None:
            if node._earlier.player == seat:
                found.append((node._earlier, self.history[node._start - 1]))
            node = node._earlier
        return found[::-1]

    def information(self, seat: int) -> str:
        """All that a seat has been shown and has chosen, and nothing else: its perfect recall."""
        names, choices = self.game.action_names, self.choices(seat)
        past = "".join(f"{node._question}\n> {names[action]}\n\n" for node, action in choices)
        if self.is_chance and (self._earlier is None or self._earlier.player == seat):
            return past
        return past + (self._question if seat == self.player else self.text(seat))

    def resample(self, seat: int, rng: np.random.Generator) -> "Node":
        """A random node that the seat can't tell from this one. It owes nothing to hidden facts."""
        if self.is_chance:
            raise AddamsError("a node can't be resampled while chance is to move")
        log = self.witnessed(seat, since_deal=True)
        drawn = self.game.redeal(self.view(seat), log, rng)
        outcomes = {topic: iter(hidden) for topic, hidden in drawn.items()}
        twin, seen = Node(self.game), self._seen_moves(seat)
        for move in self.history[:seen]:
            hidden = outcomes.get(twin._reached.topics[0]) if twin.is_chance else None
            twin = twin.child(move if hidden is None else next(hidden))
        for _ in self.history[seen:]:
            twin = twin.child(rng.choice(twin.moves))
        return twin

    def as_batch(self, seed: int | None = None) -> Batch:
        """This position as a batch of one, without autoreset. `seed` settles its later chance."""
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
    def _reach(
        cls, table: Table, earlier: "Node | None", history: tuple[int, ...], start: int
    ) -> "Node":
        node = object.__new__(cls)
        node.history, node._earlier, node._start = history, earlier, start
        step = np.array([history[max(start - 1, 0) :]], explicit.MOVE)
        starts = np.array([min(start, 1)])
        node._reached = reached = explicit.follow(table.game, table._states, step, starts)
        node.is_chance, node._table = bool(reached.is_chance[0]), table
        if not node.is_chance:
            action = history[start - 1] if start else None
            node._table = table._moved_to(reached.states, action, reached.events)
        return node

    @functools.cached_property
    def _question(self) -> str:
        return self.text(self.player)

    def _seen_moves(self, seat: int) -> int:
        """The length of the history, without the choices that others have committed in secret."""
        node = self
        while self.game.properties.is_simultaneous and node._earlier is not None:
            is_silent = node._start == len(node.history) and not len(node._reached.events)
            if node._earlier.player == seat or not is_silent:
                break
            node = node._earlier
        return len(node.history)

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
