"""A two-player equilibrium, by SciPy's solver, from the sequence-form linear programme.

The method is that of Koller, Megiddo and von Stengel (1994).
"""

import numpy as np
from numpy import ndarray
from scipy import optimize, sparse

from addams_agents.solving.limits import require_memory
from addams_agents.solving.tree import Tree
from addams_env import AddamsError

_SEQUENCE_BYTES = 1500  # SciPy was measured to need 1,250 to 1,400
CHOICE_BYTES = 2 * _SEQUENCE_BYTES  # or more, where over two actions are legal
_SEATS = 2
_NEVER = 1e-12  # a plan that gives a choice less than this doesn't reach it


def equilibrium(tree: Tree) -> ndarray:
    """Choices x actions. Where a seat's own play never leads, every legal action is as likely."""
    require_memory(tree.game, int(tree.masks.sum()) * _SEQUENCE_BYTES)
    first, ours = _plan_rules(tree, 0)
    second, theirs = _plan_rules(tree, 1)
    sequences = _SEATS + tree.masks.size
    payoffs = sparse.csr_array((tree.payoffs[:, 0], tuple(tree.ends.T)), (sequences, sequences))
    payoffs = payoffs[first][:, second]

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
    plan = np.zeros(sequences)
    plan[first], plan[second] = result.x[: len(first)], -result.ineqlin.marginals
    weights = plan[_SEATS:].reshape(tree.masks.shape).clip(0)
    weights = np.where(weights.sum(axis=1, keepdims=True) > _NEVER, weights, tree.masks)
    return weights / weights.sum(axis=1, keepdims=True)


def _plan_rules(tree: Tree, seat: int) -> tuple[ndarray, sparse.csr_array]:
    """A seat's legal sequences, and a row for each rule that its plan for them keeps.

    A plan gives the empty sequence 1, and each choice shares out what its parent has.
    """
    choices = np.flatnonzero(tree.choices["seat"] == seat)
    owners, actions = tree.masks[choices].nonzero()
    sequences = np.append(seat, _SEATS + choices[owners] * tree.masks.shape[1] + actions)
    parents = sequences.searchsorted(tree.choices["parent"][choices])
    rows = np.concatenate([[0], 1 + owners, 1 + np.arange(len(choices))])
    columns = np.append(np.arange(len(sequences)), parents)
    signs = np.repeat([1.0, -1.0], [len(sequences), len(parents)])
    return sequences, sparse.csr_array((signs, (rows, columns)))


def _first_of(length: int) -> ndarray:
    return (np.arange(length) == 0).astype(float)
