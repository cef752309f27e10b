"""Where things go on a board of any size: a ring of tiles, a lane inside it, and the grounds."""

import functools
import math

import numpy as np
from pygame import Rect

from addams_env.rendering.theme import STAGE

DEPTH = 86  # of the ring of tiles
LANE_WIDTH = 46
TOKEN = 38  # a mover's width
RING = STAGE.inflate(-40, -36)
LANE = RING.inflate(-2 * DEPTH, -2 * DEPTH)
GROUNDS = LANE.inflate(-2 * LANE_WIDTH, -2 * LANE_WIDTH)
_LONGEST_TILE = 116
_TILE_GAP = 4


@functools.cache
def tiles(count: int) -> list[Rect]:
    """Each square's tile, counterclockwise from the bottom left corner."""
    upright = round((count - 4) / 2 * LANE.height / (LANE.height + LANE.width))
    bottom = math.ceil((count - 4) / 2) - upright
    top = count - 4 - 2 * upright - bottom
    left, right, low, high = RING.left, LANE.right, LANE.bottom, RING.top
    cells = [
        (left, low, DEPTH, DEPTH),
        *((x, low, width, DEPTH) for x, width in _spans(LANE.left, LANE.width, bottom)),
        (right, low, DEPTH, DEPTH),
        *((right, y, DEPTH, height) for y, height in _spans(LANE.top, LANE.height, upright)[::-1]),
        (right, high, DEPTH, DEPTH),
        *((x, high, width, DEPTH) for x, width in _spans(LANE.left, LANE.width, top)[::-1]),
        (left, high, DEPTH, DEPTH),
        *((left, y, DEPTH, height) for y, height in _spans(LANE.top, LANE.height, upright)),
    ]
    return [Rect(cell).inflate(-_TILE_GAP, -_TILE_GAP) for cell in cells]


def _spans(start: int, length: int, count: int) -> list[tuple[int, int]]:
    """The start and length of each of `count` cells, spread evenly along a side."""
    pitch = length / count
    cell = min(int(pitch), _LONGEST_TILE)
    spare = (length - count * cell) / (count + 1)
    return [(round(start + spare + index * (cell + spare)), cell) for index in range(count)]


def _lane_points() -> np.ndarray:
    """The middle of the lane, a point for each pixel, counterclockwise from the bottom left."""
    path = LANE.inflate(-LANE_WIDTH, -LANE_WIDTH)
    corners = [path.bottomleft, path.bottomright, path.topright, path.topleft]
    sides = zip(corners, corners[1:] + corners[:1], strict=True)
    return np.concatenate(
        [np.linspace(a, b, round(math.dist(a, b)), endpoint=False) for a, b in sides]
    ).round()


LANE_POINTS = _lane_points()


@functools.cache
def stops(count: int) -> list[int]:
    """For each square, the index of the lane's point beside it."""
    return [int(_distances(tile.center).argmin()) for tile in tiles(count)]


@functools.lru_cache(maxsize=64)
def standing_places(count: int, squares: tuple[int, ...]) -> list[tuple[float, float]]:
    """Where movers on those squares stand: as near as they can without touching."""
    is_free = np.ones(len(LANE_POINTS), np.bool_)
    places = {}

    def precedence(mover: int) -> tuple[int, bool]:
        """Each square's first mover before any second one, and corners, which have least room."""
        x, y = tiles(count)[squares[mover]].center
        is_on_a_side = LANE.left < x < LANE.right or LANE.top < y < LANE.bottom
        return squares[:mover].count(squares[mover]), is_on_a_side

    for mover in sorted(range(len(squares)), key=precedence):
        detours = _distances(LANE_POINTS[stops(count)[squares[mover]]])
        x, y = LANE_POINTS[np.where(is_free, detours, np.inf).argmin()].tolist()
        places[mover] = x, y
        is_free &= _distances((x, y)) > TOKEN + 1
    return [places[mover] for mover in range(len(squares))]


def _distances(point: tuple[float, float]) -> np.ndarray:
    return np.hypot(LANE_POINTS[:, 0] - point[0], LANE_POINTS[:, 1] - point[1])
