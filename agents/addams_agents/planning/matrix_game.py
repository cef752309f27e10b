"""Solves a small zero-sum game in which both choose at once, by the simplex method.

The opponent may know something that we don't, which puts each of its replies in one group. We
choose one mix of actions, and it answers with the best reply of each group:

    maximise the sum of v[group], where v[group] <= mix . payoffs[reply] and sum(mix) <= 1
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from addams_env.engine.compile import inlined, kernel

_TINY = 1e-9
_MAX_PIVOTS = 256  # Bland's rule can't go round in circles, but rounding might


class MatrixGame(NamedTuple):
    payoffs: ndarray  # replies x actions; all above zero
    groups: ndarray  # of each reply, counting up from 0
    mix: ndarray  # the solution: each action's probability...
    reply_mix: ndarray  # ...and each reply's, within its group
    tableau: ndarray
    # Which variable each row and column stands for: actions, then groups, then rows' slack.
    row_names: ndarray
    column_names: ndarray

    @classmethod
    def up_to(cls, replies: int, actions: int, groups: int) -> "MatrixGame":
        rows, columns = replies + 2, actions + groups + 1
        solution = np.zeros(actions), np.zeros(replies)
        scratch = np.zeros((rows, columns)), np.zeros(rows, np.int64), np.zeros(columns, np.int64)
        return cls(np.zeros((replies, actions)), np.zeros(replies, np.int64), *solution, *scratch)


@kernel
def solve(game: MatrixGame, replies: int, actions: int) -> float:
    """The value of the top left corner of `payoffs`. Fills in both mixes."""
    tableau = game.tableau
    rows, columns = replies + 1, actions + game.groups[replies - 1] + 1
    _set_up(game, replies, actions, columns)
    for _ in range(_MAX_PIVOTS):
        column = _entering(game, rows, columns)
        row = _leaving(game, rows, columns, column) if column < columns else rows
        if row == rows:
            break
        _pivot(tableau, rows, columns, row, column)
        game.row_names[row], game.column_names[column] = (
            game.column_names[column],
            game.row_names[row],
        )
    for action in range(actions):
        game.mix[action] = 0
    for row in range(rows):
        game.reply_mix[min(row, replies - 1)] = 0
        if game.row_names[row] < actions:
            game.mix[game.row_names[row]] = max(tableau[row, columns], 0)
    for column in range(columns):
        reply = game.column_names[column] - columns
        if 0 <= reply < replies:
            game.reply_mix[reply] = tableau[rows, column]
    return tableau[rows, columns]


@inlined
def _set_up(game: MatrixGame, replies: int, actions: int, columns: int) -> None:
    """A row for each reply, one for the mix's sum, and the objective. The last column is limits."""
    tableau = game.tableau
    for reply in range(replies):
        for action in range(actions):
            tableau[reply, action] = -game.payoffs[reply, action]
        for column in range(actions, columns + 1):
            tableau[reply, column] = column == actions + game.groups[reply]
    for column in range(columns + 1):
        is_group = actions <= column < columns
        tableau[replies, column], tableau[replies + 1, column] = not is_group, -int(is_group)
        game.column_names[column] = column
    for row in range(replies + 1):
        game.row_names[row] = columns + row


@inlined
def _entering(game: MatrixGame, rows: int, columns: int) -> int:
    """The first variable that raises the objective, or `columns` if none does."""
    best = columns
    for column in range(columns):
        is_first = best == columns or game.column_names[column] < game.column_names[best]
        if game.tableau[rows, column] < -_TINY and is_first:
            best = column
    return best


@inlined
def _leaving(game: MatrixGame, rows: int, columns: int, column: int) -> int:
    """The first of the rows that limit it most."""
    best, tightest = rows, np.inf
    for row in range(rows):
        if game.tableau[row, column] > _TINY:
            limit = max(game.tableau[row, columns], 0) / game.tableau[row, column]
            is_first = limit == tightest and game.row_names[row] < game.row_names[best]
            if limit < tightest or is_first:
                best, tightest = row, limit
    return best


@inlined
def _pivot(tableau: ndarray, rows: int, columns: int, row: int, column: int) -> None:
    inverse = 1 / tableau[row, column]
    tableau[row, column] = 1
    for place in range(columns + 1):
        tableau[row, place] *= inverse
    for other in range(rows + 1):
        factor = tableau[other, column]
        if other != row and factor != 0:
            tableau[other, column] = 0
            for place in range(columns + 1):
                tableau[other, place] -= factor * tableau[row, place]
