"""A two-player equilibrium, by SciPy's solver, from the sequence-form linear programme.

The method is that of Koller, Megiddo and von Stengel (1994).
"""

import numpy as np
from numpy import ndarray
from scipy import optimize, sparse

from addams_agents.solving.tree import Tree
from addams_env import AddamsError

_NEVER = 1e-12  # a plan that gives a choice less than this doesn't reach it


def equilibrium(tree: Tree) -> ndarray:
    """Choices x actions. Where a seat's own play never leads, every legal action is as likely."""
    seats = np.append(-1, tree.choices.seats[tree.owners])
    first, second = (np.flatnonzero(seats != other) for other in (1, 0))  # their sequences
    ours, theirs = _plan_rules(tree, 0)[:, first], _plan_rules(tree, 1)[:, second]
    shape = len(seats), len(seats)
    payoffs = sparse.csr_array((tree.payoffs[:, 0], tuple(tree.ends.T)), shape)[first][:, second]

    # The unknowns are seat 0's plan, and its value overall and at each choice of seat 1.
    values = theirs.shape[0]
    result = optimize.linprog(
        np.append(np.zeros(len(first)), -_first_of(values)),
        A_ub=sparse.hstack([-payoffs.T / abs(tree.payoffs).max(initial=_NEVER), theirs.T]),
        b_ub=np.zeros(len(second)),
        A_eq=sparse.hstack([ours, sparse.csr_array((ours.shape[0], values))]),
        b_eq=_first_of(ours.shape[0]),
        bounds=[(0, None)] * len(first) + [(None, None)] * values,
    )
    if not result.success:
        raise AddamsError(f"SciPy couldn't solve {tree.game!r}: {result.message}")
    plan = np.zeros(len(seats))
    plan[first], plan[second] = result.x[: len(first)], -result.ineqlin.marginals
    weights = np.zeros(tree.choices.masks.shape)
    weights[tree.owners, tree.actions] = plan[1:].clip(0)
    weights = np.where(weights.sum(axis=1, keepdims=True) > _NEVER, weights, tree.choices.masks)
    return weights / weights.sum(axis=1, keepdims=True)


def _plan_rules(tree: Tree, seat: int) -> sparse.csr_array:
    """A plan gives the empty sequence 1, and each choice shares out what its parent has."""
    choices, sequences = np.arange(len(tree.parents)), np.arange(1 + len(tree.owners))
    shape = 1 + len(choices), len(sequences)
    shares = sparse.csr_array(
        (np.ones(shape[1]), (np.append(0, 1 + tree.owners), sequences)), shape
    )
    parents = sparse.csr_array((np.ones(len(choices)), (1 + choices, tree.parents)), shape)
    return (shares - parents)[np.append(0, 1 + choices[tree.choices.seats == seat])]


def _first_of(length: int) -> ndarray:
    return (np.arange(length) == 0).astype(float)
