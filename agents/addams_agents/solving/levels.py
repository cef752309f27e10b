"""Going one move deeper into a game's tree, for many histories at a time."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from addams_agents.policies import recall
from addams_env import Game
from addams_env.engine.contract import TRUNCATED
from addams_env.runtime import explicit


class Paths(NamedTuple):
    """Some equally long histories, whose last moves are still to be played."""

    histories: ndarray
    states: ndarray  # as their last steps began
    starts: ndarray  # where those steps' outcomes begin
    probabilities: ndarray  # of all their outcomes together
    recalls: ndarray  # histories x seats
    sequences: ndarray  # histories x seats: each seat's latest, as tree.py numbers them

    @classmethod
    def root(cls, game: Game) -> "Paths":
        seats = np.arange(game.players)[None]
        return cls(
            histories=np.zeros((1, 0), explicit.MOVE),
            states=np.zeros(1, game.state_type),
            starts=np.zeros(1, np.int64),
            probabilities=np.ones(1),
            recalls=recall.first_recalls(seats),
            sequences=seats,
        )

    def take(self, rows: ndarray) -> "Paths":
        return Paths(*(part.take(rows, axis=0) for part in self))

    def split(self, most: int) -> list["Paths"]:
        """Into pieces of about the same size."""
        pieces = -(-len(self.starts) // most)
        parts = (np.array_split(part, pieces) for part in self)
        return list(map(Paths, *parts)) if pieces else []


class Level:
    """Where some paths lead. The `recalls` of a decision include its observation."""

    def __init__(self, game: Game, paths: Paths) -> None:
        reached = explicit.follow(game, paths.states, paths.histories, paths.starts, hurry=True)
        self.paths = paths._replace(states=reached.states)
        recall.recall_logs(paths.recalls, reached.events)
        self._unsettled = np.flatnonzero(reached.is_chance)
        self._ways = reached.ways[self._unsettled]

        rows = np.flatnonzero(~reached.is_chance & (reached.states["status"] != TRUNCATED))
        seats, observations, masks, is_won, rewards = explicit.look_at(
            game, reached.states.take(rows)
        )
        self.wins, self.rewards = rows[is_won], rewards[is_won]
        self.decisions, self.seats = rows[~is_won], seats[~is_won]
        self.observations, self.masks = observations[~is_won], masks[~is_won]
        self.owners = self.decisions * game.players + self.seats  # in flat histories x seats
        recall.recall_observations(paths.recalls.ravel(), self.owners, self.observations)

    def children(self, sequences: ndarray | None = None) -> Paths:
        """Every next move. `sequences` is decisions x actions: the seat's own after that action."""
        deciding, actions = self.masks.nonzero()
        drawing, outcomes = self._ways.nonzero()
        rows = np.append(self.decisions[deciding], self._unsettled[drawing])
        children = self.paths.take(rows)
        moves = np.append(actions, outcomes).astype(explicit.MOVE)
        histories = np.column_stack([children.histories, moves])

        acted, ways = len(actions), self._ways[drawing, outcomes]
        children.probabilities[acted:] *= ways / np.bincount(drawing, ways)[drawing]
        children.starts[:acted] = histories.shape[1]
        owners = np.arange(acted) * children.recalls.shape[1] + self.seats[deciding]
        recall.recall_actions(children.recalls.ravel(), owners, actions)
        if sequences is not None:
            children.sequences.ravel()[owners] = sequences[deciding, actions]
        return children._replace(histories=histories)
