"""The loop that plays games to their ends, for the arena, records, statistics and search."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from addams_env import AddamsError, Batch, IllegalActionError, Policy, Step
from addams_env.engine import arrays


class PolicyError(AddamsError):
    """A policy raised, or returned something other than one legal action a decision."""


@dataclass(eq=False)
class Seated:
    """A policy in play. It counts its decisions, and is named if it fails."""

    name: str
    policy: Policy
    rng: np.random.Generator
    occasion: str = ""  # words that help to repeat a failure
    decisions: int = 0
    seconds: float = 0.0

    def ask(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        """One integer for each decision."""
        start = time.perf_counter()
        try:
            answer = self.policy(observations, masks, self.rng)
        except Exception as error:  # the user's own code may raise anything
            raise self.failure(f"it raised {type(error).__name__}: {error}") from error
        self.seconds += time.perf_counter() - start
        self.decisions += len(masks)
        try:
            return arrays.integers("its actions", answer, len(masks))
        except (ValueError, TypeError, RuntimeError) as error:  # ragged lists, GPU tensors
            raise self.failure(error) from None

    def failure(self, cause: object) -> PolicyError:
        return PolicyError(f"policy {self.name} failed{self.occasion}: {cause}")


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
) -> Iterator[Move]:
    """Play a batch without autoreset from where it stands, until every game has ended.

    `seating` is games x seats, and holds indices into `seated`. Without it, the first policy takes
    every seat. `now` is the whole batch's latest step, if the caller has it.
    """
    step = now or batch.current()
    going = ~(step.terminated | step.truncated)
    games = np.flatnonzero(going)
    while len(games):
        if seating is None:
            actions = seated[0].ask(*batch.observe(games=games))
        else:
            asked, actions = seating[games, step.player[going]], np.empty(len(games), np.int64)
            for who, each in enumerate(seated):
                if len(rows := np.flatnonzero(asked == who)):
                    actions[rows] = each.ask(*batch.observe(games=games[rows]))
        try:
            step = batch.step(actions, games, observe=False)
        except IllegalActionError:
            row, cause = _first_illegal(batch, games, actions)
            raise seated[0 if seating is None else asked[row]].failure(cause) from None
        going = ~(step.terminated | step.truncated)
        move = Move(games, actions, step, games[going])
        yield move
        games = move.unfinished


def _first_illegal(batch: Batch, games: np.ndarray, actions: np.ndarray) -> tuple[int, AddamsError]:
    now = batch.current(games)
    is_chosen = actions[:, None] == np.arange(len(batch.action_names))
    row = int(np.argmin((now.action_mask * is_chosen).any(axis=1)))
    where = f"seat {now.player[row]} of the deal with seed {batch.seeds(games)[row]}"
    return row, batch.game.illegal_action(int(actions[row]), now.action_mask[row], where)
