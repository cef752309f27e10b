"""A view for a terminal of 80 columns, with the board drawn as a ring."""

import itertools

from addams_env.games.reunion.events import title
from addams_env.games.reunion.view import View

_WIDTH = 78
_MOST_ACROSS = 7
_SIDE_WIDTH = 21
_SHORT_TITLES = {  # for the narrow squares of the top and the bottom
    "fester": "Fester",
    "stairs": "Stairs",
    "go_to_stairs": "Go Stairs",
    "pick_up_guest": "Pick Up 1",
    "lose_guest": "Lose Guest",
    "bury_guest": "Bury Guest",
    "take_food": "Take Food",
    "bed_of_nails": "Nails",
}


def screen(view: View) -> str:
    legend = "Moves go counterclockwise. @02 means that player_0 and player_2 stand there."
    return view.text([*_ring(view), legend], _WIDTH)


def _ring(view: View) -> list[str]:
    """Square 0 is at the bottom left, as in the pictures."""
    count = len(view.edition.board)
    across = min(_MOST_ACROSS, count // 2 - 1)
    up = (count + 1) // 2 - across
    bottom, right = range(across), range(across, across + up)
    top, left = range(right.stop, right.stop + across), range(right.stop + across, count)
    sides = itertools.zip_longest(left, reversed(right))
    return [*_row(view, top[::-1]), *(_sides(view, *pair) for pair in sides), *_row(view, bottom)]


def _row(view: View, squares: range) -> list[str]:
    walls = [(_WIDTH - 1) * n // len(squares) for n in range(len(squares) + 1)]
    widths = [after - before - 1 for before, after in itertools.pairwise(walls)]
    spaces = (view.edition.board[square] for square in squares)
    numbers = [f"{square} {_movers(view, square)}" for square in squares]
    titles = [_SHORT_TITLES.get(space) or title(space) for space in spaces]
    edge = f"+{'+'.join('-' * width for width in widths)}+"
    cells = (f"|{'|'.join(map(str.ljust, line, widths))}|" for line in (numbers, titles))
    return [edge, *cells, edge]


def _sides(view: View, left: int | None, right: int | None) -> str:
    """Movers stand inside the ring, beside their squares."""

    def cell(square: int | None) -> str:
        name = "" if square is None else f"{square} {title(view.edition.board[square])}"
        return f"|{name:{_SIDE_WIDTH}}|"

    start, end = f"{cell(left)} {_movers(view, left)}", f"{_movers(view, right)} {cell(right)}"
    return start + end.rjust(_WIDTH - len(start))


def _movers(view: View, square: int | None) -> str:
    seats = "".join(str(n) for n, s in enumerate(view.seats) if s.mover and s.position == square)
    return seats and f"@{seats}"
