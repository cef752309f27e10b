"""What ratings can't show: circles of policies that beat each other, and the equilibrium mixture.

Both count a lead only once the games have established it, or noise would decide them. So their
matrix must have intervals that hold for all the pairs at once.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.sparse.csgraph import shortest_path
from scipy.special import logsumexp, softmax

from addams_agents.arena.ratings import WinMatrix

_DECIMALS = 4  # of a share; the solver is no more exact


def find_circles(matrix: WinMatrix) -> list[list[str]]:
    """Short circles, in which each beats the next. Every policy that is in any circle is in one."""
    leads, doubts = _leads(matrix)
    names, beats = list(matrix), leads > doubts
    steps, previous = shortest_path(beats, unweighted=True, return_predecessors=True)
    circles: list[list[int]] = []
    for first in range(len(names)):
        ways_back = np.where(beats[:, first], steps[first], np.inf)
        if ways_back.min() < np.inf and not any(first in circle for circle in circles):
            circles.append(circle := [int(ways_back.argmin())])
            while circle[0] != first:
                circle.insert(0, previous[first, circle[0]])
    return [[names[policy] for policy in circle] for circle in circles]


def find_equilibrium(matrix: WinMatrix) -> dict[str, float]:
    """The most even mixture that no policy beats (Nash averaging, arXiv 1806.02643).

    Policies count as one, and split its share, if they beat and lose to the same others by alike
    leads. So a copy changes nothing else.
    """
    leads, doubts = _leads(matrix)
    shown = np.where(abs(leads) > doubts, leads, 0)
    signs = np.sign(shown)
    leaders = np.arange(len(leads))  # the first policy of each one's group
    for policy in range(len(leads)):
        is_close = abs(leads - leads[policy]) <= np.hypot(doubts, doubts[policy])
        is_alike = ((signs == signs[policy]) & (is_close | (signs == 0))).all(axis=1)
        leaders[policy] = leaders[is_alike & (leaders == np.arange(len(leads)))][0]
    members = np.unique(leaders)[:, None] == leaders
    split = members / members.sum(axis=1, keepdims=True)
    shares = _most_even_equilibrium(split @ shown @ split.T) @ split
    return dict(zip(matrix, shares.tolist(), strict=True))


def _leads(matrix: WinMatrix) -> tuple[np.ndarray, np.ndarray]:
    """[a, b]: a's score against b less b's against a, and how much of that may be noise."""
    table = [[row.get(against, (0, 0, 0)) for against in matrix] for row in matrix.values()]
    scores, lows, highs = np.array(table).transpose(2, 0, 1)
    leads, doubts = scores - scores.T, (scores - lows) + (highs - scores).T
    return leads, np.where(leads > 0, doubts, doubts.T)


def _most_even_equilibrium(payoffs: np.ndarray) -> np.ndarray:
    """The mixture of highest entropy with `payoffs @ mixture <= 0`, by its Lagrange dual."""

    def dual(prices: np.ndarray) -> tuple[float, np.ndarray]:
        return logsumexp(payoffs @ prices), softmax(payoffs @ prices) @ payoffs

    start, bounds = np.zeros(len(payoffs)), [(0, None)] * len(payoffs)
    prices = minimize(dual, start, jac=True, bounds=bounds, tol=1e-15).x
    mixture = softmax(payoffs @ prices).round(_DECIMALS)
    return mixture / mixture.sum()
