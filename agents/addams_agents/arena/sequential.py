"""A confidence sequence: intervals that all hold the truth at once, however often we look.

Bettors stake fixed shares of their wealth, deal after deal, on the mean score being above some
value. If it isn't, their average wealth will probably never grow much (Ville's inequality). So a
value that has made them rich is ruled out. See arXiv 2010.09686. Their wealth is bounded from
below by Fan's inequality, which needs only running sums.
"""

import numpy as np
from scipy.optimize import brentq

_STAKES = np.linspace(0, 1, 102)[1:-1] ** 2  # most are small, since a small lead is hard to show
_RISKS = -np.log1p(-_STAKES) - _STAKES  # what each stake pays for a squared deviation


def anytime_margin(deals: float, deviations: float, reach: float, error: float) -> float:
    """How far the truth may be from the mean score, to one side.

    `error` is the probability that it is ever further. `deviations` sums the scores' squared
    distances from a centre that was chosen beforehand. On this side, no score may lie more than
    `reach` from that centre.
    """
    costs = _RISKS * deviations / reach**2
    rich = np.log(len(_STAKES) / error)

    def surplus(winnings: float) -> float:
        return np.logaddexp.reduce(_STAKES * winnings - costs) - rich

    return brentq(surplus, 0, ((rich + 1 + costs) / _STAKES).min()) * reach / deals
