"""The loop that plays games to their ends, for the arena, records, statistics and search."""

import contextlib
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from addams_env import AddamsError, Batch, Game, IllegalActionError, Step, Table, Turns
from addams_env.game import agent_name
from addams_env.runtime import arrays
from addams_env.runtime.viewable import Viewable
from addams_env.seating.policy import Adapted, AnyPolicy, as_policy
from addams_env.seating.replays import Replays
from addams_env.seating.sampling import checked_probabilities
from addams_env.seating.slots import Slots, TableOf
from addams_env.seating.turns import Referee

Until = Callable[[np.ndarray, Step], np.ndarray]  # from games and their step, to which to stop


class PolicyError(AddamsError):
    """A policy raised, or returned something other than one legal action a decision."""


class Seated:
    """A policy in play. It counts its decisions, and is named if it fails."""

    def __init__(
        self, name: str, policy: AnyPolicy, rng: np.random.Generator, occasion: str = ""
    ) -> None:
        self.name, self.policy, self.rng = name, as_policy(policy), rng
        self.occasion = occasion  # words that help to repeat a failure
        self.decisions, self.seconds = 0, 0.0
        self.referee = Referee()

    def ask(self, observations: np.ndarray, masks: np.ndarray, bound: Any = None) -> np.ndarray:
        """One integer for each decision. `bound` is a policy with memory, from `Slots.bind`."""
        policy: Any = self.policy if bound is None else bound
        start = time.perf_counter()
        try:
            answer = policy(observations, masks, self.rng)
        except Exception:
            with self.blamed():  # which is too slow to enter at every step
                raise
        self.seconds += time.perf_counter() - start
        self.decisions += len(masks)
        try:
            return arrays.integers("its actions", answer, len(masks))
        except (ValueError, TypeError, RuntimeError) as error:  # ragged lists, GPU tensors
            raise self.failure(error) from None

    def ask_at(self, table: Viewable, slots: Slots) -> int:
        """A legal action for the seat to act, at a table that keeps events."""
        seat, bound = table.player, None
        observation, mask = table.observe(seat)
        if self.policy.has_memory:
            bound = slots.bind_at(self.policy, table)
        action = self.ask(observation[None], mask[None].copy(), bound).item()
        if action not in np.flatnonzero(mask).tolist():
            raise self.failure(table.game.illegal_action(action, mask, agent_name(seat)))
        return action

    def probabilities(
        self, game: Game, observations: np.ndarray, masks: np.ndarray
    ) -> np.ndarray | None:
        """How a policy without memory really plays: decisions x actions. None if it can't tell."""
        if self.policy.deterministic:
            return self.one_hot(game, observations, masks)
        if not self.policy.has_probabilities:
            return None
        with self.blamed():
            given = self.policy.probabilities(observations, masks.copy())
            return None if given is None else checked_probabilities(given, masks)

    def one_hot(
        self, game: Game, observations: np.ndarray, masks: np.ndarray, bound: Any = None
    ) -> np.ndarray:
        """The actions of one `ask`, checked against the masks, as decisions x actions."""
        actions = self.ask(observations, masks.copy(), bound)
        chosen = actions[:, None] == np.arange(masks.shape[1])
        if not (is_legal := (chosen & (masks != 0)).any(axis=1)).all():
            row = is_legal.argmin()
            raise self.failure(game.illegal_action(actions[row], masks[row], "its seat"))
        return chosen.astype(float)

    @contextlib.contextmanager
    def blamed(self) -> Iterator[None]:
        """Whatever the block raises is this policy's failure."""
        try:
            yield
        except PolicyError:
            raise
        except Exception as error:  # the user's own code may raise anything
            raise self.failure(f"it raised {type(error).__name__}: {error}") from error

    def failure(self, cause: object) -> PolicyError:
        return PolicyError(f"policy {self.name} failed{self.occasion}: {cause}")


class Named(Adapted):
    """The same policy for use outside `play`, but named if it fails."""

    def __init__(self, name: str, policy: AnyPolicy) -> None:
        super().__init__(policy)
        self._name = name

    def __call__(self, observations: np.ndarray, masks: np.ndarray, rng: Any) -> np.ndarray:
        return Seated(self._name, self._given, rng).ask(observations, masks)

    def act(self, turns: Turns, rng: np.random.Generator) -> np.ndarray:
        seated, seen = Seated(self._name, self._given, rng), (turns.observation, turns.action_mask)
        return seated.ask(*seen, lambda *_: self._given.act(turns, rng))


class Move(NamedTuple):
    """One decision in each game that was unfinished."""

    games: np.ndarray  # indices into the batch
    actions: np.ndarray
    step: Step  # a row for each of those games, without observations
    unfinished: np.ndarray  # the games that go on


def play(
    batch: Batch,
    seated: Sequence[Seated],
    seating: np.ndarray | None = None,
    now: Step | None = None,
    replays: Replays | None = None,
    until: Until | None = None,
) -> Iterator[Move]:
    """Play a batch without autoreset from where it stands, until every game has ended.

    `seating` is games x seats, and holds indices into `seated`. Without it, the first policy takes
    every seat. `now` is the whole batch's latest step, if the caller has it. `until(games, step)`
    says which games to leave where they stand, at the start and after each move.

    A policy with memory learns of events from `replays`. Only games that stand at their deals
    can do without.
    """
    step = now or batch.current()
    going = ~(step.terminated | step.truncated)
    if until:
        going &= ~until(np.arange(len(batch)), step)
    games = np.flatnonzero(going)
    if any(each.policy.has_memory for each in seated):
        slots = Slots(len(batch), batch.game.players, batch.seeds()[0])
        replays = replays or replays_of(batch)
        table_of = _checked_tables(batch, replays)

    def ask(who: int, rows: Any) -> np.ndarray:
        each, own, bound = seated[who], games[rows], None
        if each.policy.has_memory:
            seats = step.player[going][rows]
            bound = slots.bind(each.policy, own, seats, table_of, each.referee)
        return each.ask(*batch.observe(games=own), bound)

    while len(games):
        if seating is None:
            actions = ask(0, slice(None))
        else:
            asked, actions = seating[games, step.player[going]], np.empty(len(games), np.int64)
            for who in range(len(seated)):
                if len(rows := np.flatnonzero(asked == who)):
                    actions[rows] = ask(who, rows)
        try:
            step = batch.step(actions, games, observe=False)
        except IllegalActionError:
            row, cause = _first_illegal(batch, games, actions)
            raise seated[0 if seating is None else asked[row]].failure(cause) from None
        if replays:
            replays.note(games, actions)
        going = ~(step.terminated | step.truncated)
        if until:
            going &= ~until(games, step)
        move = Move(games, actions, step, games[going])
        yield move
        games = move.unfinished


def retell(table: Table, listeners: Mapping[int, Seated | None]) -> Slots:
    """New slots, in which those seats' policies with memory have lived through a table's game.

    At each of their turns, the action that was played is the only legal one.
    """
    slots, again = Slots(1, table.game.players, table.seed), Table(table.dealt_by, events=True)
    again.reset(table.seed)
    for action in table.actions:
        if (seated := listeners.get(again.player)) and seated.policy.has_memory:
            observation, mask = again.observe(again.player)
            mask[np.arange(len(mask)) != action] = 0
            seated.ask(observation[None], mask[None], slots.bind_at(seated.policy, again))
        again.step(action)
    return slots


def replays_of(batch: Batch) -> Replays:
    """For games that stand at their deals."""
    replays = Replays(batch.game, len(batch))
    replays.start(np.arange(len(batch)), batch.seeds())
    return replays


def _checked_tables(batch: Batch, replays: Replays) -> TableOf:
    """A replay of a game that didn't start from its seed would tell of some other game."""
    known = set()

    def table_of(game: int) -> Table:
        try:
            table = replays.table(game)
            if game in known or np.array_equal(table.as_batch().state(), batch.state([game])):
                known.add(game)
                return table
        except AddamsError:
            pass
        raise AddamsError("these games began in the middle, so they have no events or text")

    return table_of


def _first_illegal(batch: Batch, games: np.ndarray, actions: np.ndarray) -> tuple[int, AddamsError]:
    now = batch.current(games)
    row = int(arrays.are_in_masks(actions, now.action_mask).argmin())
    where = f"seat {now.player[row]} of the deal with seed {batch.seeds(games)[row]}"
    return row, batch.game.illegal_action(int(actions[row]), now.action_mask[row], where)
