"""How likely a policy is to take each action at each choice of a tree."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy import ndarray

from addams_agents.arena.runner import OnProgress
from addams_agents.policies.play import Seated
from addams_agents.solving.tree import Tree
from addams_env import Node
from addams_env.seating.slots import Slots

_ROWS_AT_ONCE = 8192
_ARRIVED = -1  # in place of an action, at the end of a path


def probe(
    tree: Tree, seated: Seated, samples: int, progress: OnProgress | None
) -> tuple[ndarray, int | None]:
    """Choices x actions, and the samples behind each row: None if they are exact."""
    policy = seated.policy
    if not len(tree.choices):
        return tree.masks.astype(np.float64), None
    if policy.has_probabilities:
        given = _gathered(policy.recall_probabilities, tree.choices["recall"], tree.masks, None)
        if given is not None:
            return given, None
    if policy.has_memory:
        pieces = _pieces(len(tree.choices), 1 if policy.deterministic else samples, progress)
        counts = _count_with_memory(tree, seated, pieces)
        return _shares(counts, tree.masks), None if policy.deterministic else samples
    # Without memory, all choices with the same view are alike.
    observations, masks, views = tree.views["observation"], tree.views["mask"], tree.choices["view"]
    given = _gathered(
        functools.partial(seated.probabilities, tree.game), observations, masks, progress
    )
    if given is not None:
        return given.take(views, axis=0), None
    counts = np.zeros(masks.shape)
    order = tree.views.view(f"V{tree.views.itemsize}").argsort()  # so no seed depends on the walk
    for piece in _pieces(len(masks), samples, progress):
        rows = order[piece]
        np.add.at(counts, rows, seated.one_hot(tree.game, observations[rows], masks[rows]))
    return (counts / samples).take(views, axis=0), samples


def _gathered(
    ask: Callable[[ndarray, ndarray], ndarray | None],
    inputs: ndarray,
    masks: ndarray,
    progress: OnProgress | None,
) -> ndarray | None:
    """The probabilities that `ask` gives, a piece at a time to save memory. None if it has none."""
    probabilities = np.empty(masks.shape)
    for rows in _pieces(len(masks), 1, progress):
        if (given := ask(inputs[rows], masks[rows])) is None:
            return None
        probabilities[rows] = given
    return probabilities


def _shares(counts: ndarray, masks: ndarray) -> ndarray:
    counts = np.where(counts.any(axis=1, keepdims=True), counts, masks).astype(np.float64)
    return counts / counts.sum(axis=1, keepdims=True)


def _pieces(count: int, draws: int, progress: OnProgress | None) -> Iterator[ndarray]:
    """The numbers below `count`, each `draws` times over, a few thousand at a time."""
    total = count * draws
    for first in range(0, total, _ROWS_AT_ONCE):
        if progress:
            progress(first, total)
        yield np.arange(first, min(first + _ROWS_AT_ONCE, total)) // draws


def _count_with_memory(tree: Tree, seated: Seated, pieces: Iterator[ndarray]) -> ndarray:
    """Leads copies of the policy along a history to each choice.

    A copy that strays from the history's own actions would remember another past, so it is
    dropped. If all do, the policy never comes to this choice.
    """
    counts, slots = np.zeros(tree.masks.shape), Slots(_ROWS_AT_ONCE, tree.game.players, 0)
    upcoming = map(_path_to, tree.nodes())
    paths: dict[int, list[tuple[Node, int]]] = {}
    for goals in pieces:  # a choice for each copy
        paths = {goal: paths.get(goal) or next(upcoming) for goal in np.unique(goals)}
        copies, depth = np.arange(len(goals)), 0
        slots.start(copies)
        while len(copies):
            distinct, rows = np.unique(goals[copies], return_inverse=True)
            nodes, wanted = zip(*(paths[goal][depth] for goal in distinct), strict=True)
            seen = zip(*(node.observe(node.player) for node in nodes), strict=True)
            observations, masks = (np.array(part)[rows] for part in seen)
            node_of: Any = dict(zip(copies.tolist(), np.array(nodes)[rows], strict=True))
            seats, next_actions = tree.choices["seat"][goals[copies]], np.array(wanted)[rows]
            bound = slots.bind(seated.policy, copies, seats, node_of.get)
            actions = seated.one_hot(tree.game, observations, masks, bound).argmax(axis=1)
            has_arrived = next_actions == _ARRIVED
            np.add.at(counts, (goals[copies[has_arrived]], actions[has_arrived]), 1)
            copies, depth = copies[actions == next_actions], depth + 1
    return counts


def _path_to(end: Any) -> list[tuple[Node, int]]:
    """A node's seat's decisions up to that one, each with the action that leads on."""
    return [*end.choices(end.player), (end, _ARRIVED)]
