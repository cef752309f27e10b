"""The loop that plays games to their ends, for the arena, records, statistics and search."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from addams_env import AddamsError, Batch, IllegalActionError, Step, Table, Turns
from addams_env.game import agent_name
from addams_env.runtime import arrays
from addams_env.seating.turns import AnyPolicy, Referee, Replays, Slots, TableOf, has_memory


class PolicyError(AddamsError):
    """A policy raised, or returned something other than one legal action a decision."""


@dataclass(eq=False)
class Seated:
    """A policy in play. It counts its decisions, and is named if it fails."""

    name: str
    policy: AnyPolicy
    rng: np.random.Generator
    occasion: str = ""  # words that help to repeat a failure
    decisions: int = 0
    seconds: float = 0.0
    answers: int = 0  # of a model that it asked
    invalid_answers: int = 0

    def ask(self, observations: np.ndarray, masks: np.ndarray, bound: Any = None) -> np.ndarray:
        """One integer for each decision. `bound` is a policy with memory, from `Slots.bind`."""
        policy: Any = self.policy if bound is None else bound
        start = time.perf_counter()
        try:
            answer = policy(observations, masks, self.rng)
        except Exception as error:  # the user's own code may raise anything
            raise self.failure(f"it raised {type(error).__name__}: {error}") from error
        self.seconds += time.perf_counter() - start
        self.decisions += len(masks)
        try:
            return arrays.integers("its actions", answer, len(masks))
        except (ValueError, TypeError, RuntimeError) as error:  # ragged lists, GPU tensors
            raise self.failure(error) from None

    def ask_at(self, table: Table, slots: Slots) -> int:
        """A legal action for the seat to act, at a table that keeps events."""
        seat, bound = table.player, None
        observation, mask = table.observe(seat)
        if has_memory(self.policy):
            bound = slots.bind_at(self.policy, table)
        action = self.ask(observation[None], mask[None].copy(), bound).item()
        if not table.allows(action, seat):
            raise self.failure(table.game.illegal_action(action, mask, agent_name(seat)))
        return action

    def failure(self, cause: object) -> PolicyError:
        return PolicyError(f"policy {self.name} failed{self.occasion}: {cause}")


@dataclass
class _Counting(Referee):
    seated: Seated
    forfeits: dict[int, int] | None

    def count_answer(self, is_valid: bool) -> None:
        self.seated.answers += 1
        self.seated.invalid_answers += not is_valid

    def forfeit(self, game: int, seat: int) -> None:
        if self.forfeits is None:
            return super().forfeit(game, seat)
        self.forfeits[game] = seat


def named(name: str, policy: Any) -> Any:
    """The same policy for use outside `play`, but named if it fails."""
    if has_memory(policy):
        return _NamedWithMemory(name, policy)
    return lambda observations, masks, rng: Seated(name, policy, rng).ask(observations, masks)


class _NamedWithMemory:
    def __init__(self, name: str, policy: Any) -> None:
        self.name, self.__wrapped__ = name, policy  # slots are those of the policy within

    def act(self, turns: Turns, rng: np.random.Generator) -> np.ndarray:
        seated = Seated(self.name, lambda *_: self.__wrapped__.act(turns, rng), rng)
        return seated.ask(turns.observation, turns.action_mask)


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
    forfeits: dict[int, int] | None = None,
    until: Callable[[np.ndarray, Step], np.ndarray] | None = None,
) -> Iterator[Move]:
    """Play a batch without autoreset from where it stands, until every game has ended.

    `seating` is games x seats, and holds indices into `seated`. Without it, the first policy takes
    every seat. `now` is the whole batch's latest step, if the caller has it. `until(games, step)`
    says which games to leave where they stand, at the start and after each move.

    A policy with memory learns of events from `replays`. Only games that stand at their deals
    can do without. Such a policy may give up a game only if there is `forfeits`, which then gains
    the game and the seat. That game stops after the move.
    """
    step = now or batch.current()
    going = ~(step.terminated | step.truncated)
    if until:
        going &= ~until(np.arange(len(batch)), step)
    games = np.flatnonzero(going)
    remember = [has_memory(each.policy) for each in seated]
    if any(remember):
        slots = Slots(len(batch), batch.game.players, batch.seeds()[0])
        replays = replays or replays_of(batch)
        table_of = _checked_tables(batch, replays)

    def ask(who: int, rows: Any) -> np.ndarray:
        each, own, bound = seated[who], games[rows], None
        if remember[who]:
            seats = step.player[going][rows]
            bound = slots.bind(each.policy, own, seats, table_of, _Counting(each, forfeits))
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
        if forfeits:
            going &= ~np.isin(games, list(forfeits))
        move = Move(games, actions, step, games[going])
        yield move
        games = move.unfinished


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
