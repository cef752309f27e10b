"""Walking a game's tree many histories at a time, and sizing it beforehand."""

from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from addams_agents.policies import recall
from addams_env import AddamsError, Game
from addams_env.engine.events import witnessed
from addams_env.runtime import explicit

MAX_MOVES = 500  # in one history
NO_CHOICE = 0  # the `last_choices` of a seat that has had none
_ROWS_AT_ONCE = 8192
_ROWS_TO_ESTIMATE = 1024


class Paths(NamedTuple):
    """Some equally long histories, whose last moves are still to be played."""

    histories: ndarray
    states: ndarray  # as their last steps began
    starts: ndarray  # where those steps' outcomes begin
    probabilities: ndarray  # of all their outcomes together
    recalls: ndarray  # histories x seats
    last_choices: ndarray  # each seat's recall just after its last action that wasn't forced

    def take(self, rows: ndarray) -> "Paths":
        return Paths(*(part.take(rows, axis=0) for part in self))


class Level(NamedTuple):
    """Where some paths lead. The `recalls` of a decision include its observation."""

    size: int
    decisions: Paths
    seats: ndarray
    observations: ndarray
    masks: ndarray
    ends: Paths
    rewards: ndarray
    children: Paths


def walk(game: Game, limit: int) -> Iterator[Level]:
    """Every history once, depth first. A game with more than `limit` is refused."""
    _refuse_if_large(game, limit)
    waiting, size = [_root(game)], 0
    while waiting:
        level = _expand(game, waiting.pop())
        size += level.size
        if size > 2 * limit:  # the estimate missed a rare, large branch
            raise _too_large(game, f"over {size:,} histories", limit)
        yield level
        rows = np.arange(len(level.children.starts))
        for first in range(0, len(rows), _ROWS_AT_ONCE):
            waiting.append(level.children.take(rows[first : first + _ROWS_AT_ONCE]))


def _refuse_if_large(game: Game, limit: int) -> None:
    """Follows a random sample of each depth's histories, so each stands for `weight` of them."""
    paths, rng = _root(game), np.random.default_rng(0)
    size, weight = Decimal(0), Decimal(1)  # a float would overflow
    while len(paths.starts) and paths.histories.shape[1] <= MAX_MOVES:
        size += weight * len(paths.starts)
        paths = _expand(game, paths).children
        if (found := len(paths.starts)) > _ROWS_TO_ESTIMATE:
            paths = paths.take(rng.choice(found, _ROWS_TO_ESTIMATE, replace=False))
            weight *= Decimal(found) / _ROWS_TO_ESTIMATE
    about = f"about {size:.1e} histories".replace("e+", "e")
    if len(paths.starts):
        raise _too_large(game, f"{about} of up to {MAX_MOVES} moves, and longer ones", limit)
    if size > limit:
        raise _too_large(game, about, limit)


def _too_large(game: Game, size: str, limit: int) -> AddamsError:
    return AddamsError(
        f"{game!r} is too large for an exact answer: it has {size}. The limit is {limit:,} "
        f"histories of up to {MAX_MOVES} moves; docs/exact.md lists games that are small enough, "
        "each with a low max_cycles"
    )


def _root(game: Game) -> Paths:
    return Paths(
        histories=np.zeros((1, 0), explicit.MOVE),
        states=np.zeros(1, game.state_type),
        starts=np.zeros(1, np.int64),
        probabilities=np.ones(1),
        recalls=recall.first_recalls(np.arange(game.players))[None],
        last_choices=np.full((1, game.players), NO_CHOICE, recall.RECALL),
    )


def _expand(game: Game, paths: Paths) -> Level:
    reached = explicit.follow(game, paths.states, paths.histories, paths.starts, hurry=True)
    paths = paths._replace(states=reached.states)
    for seat in range(game.players):
        owners = reached.events["game"].astype(np.int64) * game.players + seat
        recall.recall_events(paths.recalls.ravel(), owners, witnessed(reached.events, seat))

    settled = np.flatnonzero(~reached.is_chance)
    seats, observations, masks, is_over, rewards = explicit.look_at(
        game, paths.states.take(settled)
    )
    decisions, ends = paths.take(settled[~is_over]), paths.take(settled[is_over])
    seats, observations, masks = seats[~is_over], observations[~is_over], masks[~is_over]
    owners = np.arange(len(seats)) * game.players + seats
    recall.recall_observations(decisions.recalls.ravel(), owners, observations)

    unsettled = np.flatnonzero(reached.is_chance)
    both = (
        _after_chance(paths.take(unsettled), reached.ways[unsettled]),
        _after_actions(decisions, seats, masks),
    )
    children = Paths(*map(_joined, *both))
    size = len(paths.starts)
    return Level(size, decisions, seats, observations, masks, ends, rewards[is_over], children)


def _after_chance(paths: Paths, ways: ndarray) -> Paths:
    rows, outcomes = ways.nonzero()
    children = _extended(paths, rows, outcomes)
    weights = ways[rows, outcomes]
    children.probabilities[:] *= weights / np.bincount(rows, weights)[rows]
    return children


def _after_actions(decisions: Paths, seats: ndarray, masks: ndarray) -> Paths:
    rows, actions = masks.nonzero()
    children = _extended(decisions, rows, actions)
    children.starts[:] = children.histories.shape[1]
    recalls = children.recalls.ravel()
    owners = np.arange(len(rows)) * children.recalls.shape[1] + seats[rows]
    recall.recall_actions(recalls, owners, actions)
    unforced = owners[masks.sum(axis=1)[rows] > 1]
    children.last_choices.ravel()[unforced] = recalls[unforced]
    return children


def _extended(paths: Paths, rows: ndarray, moves: ndarray) -> Paths:
    taken = paths.take(rows)
    return taken._replace(histories=np.column_stack([taken.histories, moves.astype(explicit.MOVE)]))


def _joined(first: ndarray, second: ndarray) -> ndarray:
    """As plain bytes, since NumPy would join records field by field."""
    plain = np.dtype((np.void, first.itemsize))
    return np.concatenate([first.view(plain), second.view(plain)]).view(first.dtype)
