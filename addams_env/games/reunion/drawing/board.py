"""The ring of spaces, and the movers in the lane beside it."""

from collections.abc import Sequence

import pygame
from pygame import Rect, Surface, Vector2

from addams_env.games.reunion.drawing import geometry
from addams_env.games.reunion.drawing.geometry import LANE, LANE_POINTS, RING, TOKEN
from addams_env.games.reunion.events import title
from addams_env.games.reunion.state import MOVER_NAMES
from addams_env.rendering import theme
from addams_env.rendering.lettering import BOLD, label, text
from addams_env.rendering.scene import Scene, Witnessed
from addams_env.rendering.sidebar import roundel
from addams_env.rendering.sprites import Size, art, cached, disc, medallion, plate, put, svg

GRAVEYARD = ("pick_up_guest", "flip_coin", "lose_guest", "take_food", "cemetery", "bury_guest")
_PORTRAITS = (*MOVER_NAMES, "granny")
_FILLS = {
    **dict.fromkeys(MOVER_NAMES, "#3d2c5a"),
    **dict.fromkeys(("stairs", "cellar", "go_to_stairs"), "#26385a"),
    **dict.fromkeys(("trap_door", "bed_of_nails"), "#5c2034"),
    "thing": "#1d4747",
    "granny": "#5a4220",
    "start": "#2c5230",
}
_STONE, _STONE_EDGE, _CAMEO = "#8b8d9e", "#babccb", "#a08cc2"
_GRAVEL, _FLAGSTONE = "#1e1829", "#282036"
_ROOM_TO_STACK = 68  # a smaller tile has its label beside its icon
_PATH = 18  # the width of the paving down the middle of the lane
_FOOTSTEP = 13  # pixels between the dots of a trail


def draw_spaces(canvas: Surface, spaces: Sequence[str]) -> None:
    put(canvas, plate(RING.inflate(4, 4).size, theme.INK, theme.BRASS, 11), center=RING.center)
    rail = RING.inflate(-geometry.DEPTH, -geometry.DEPTH)
    put(canvas, plate(rail.size, "none", theme.EDGE, line=3), center=rail.center)
    put(canvas, plate(LANE.inflate(-4, -4).size, _GRAVEL, theme.EDGE, 12), center=LANE.center)
    path = LANE.inflate(_PATH - geometry.LANE_WIDTH, _PATH - geometry.LANE_WIDTH)
    put(canvas, plate(path.size, "none", _FLAGSTONE, 4, _PATH), center=LANE.center)
    for square, (space, place) in enumerate(zip(spaces, geometry.tiles(len(spaces)), strict=True)):
        canvas.blit(tile(space, place.size), place)
        put(canvas, text(str(square), 12, theme.ASH, BOLD), center=_in_margin(place))


def _in_margin(place: Rect) -> tuple[int, int]:
    if place.centery < LANE.top or place.centery > LANE.bottom:
        return place.centerx, RING.top - 9 if place.centery < LANE.top else RING.bottom + 9
    return RING.left - 11 if place.centerx < LANE.left else RING.right + 11, place.centery


@cached
def tile(space: str, size: Size) -> Surface:
    """A labelled space. The Graveyard's are tombstones."""
    if size[0] < _ROOM_TO_STACK:  # drawn lying down, and then stood up
        return pygame.transform.rotate(_tile(space, size[::-1], icon_angle=90), -90)
    return _tile(space, size, icon_angle=0)


def _tile(space: str, size: Size, icon_angle: int) -> Surface:
    width, height = size
    is_stacked, is_grave = height >= _ROOM_TO_STACK, space in GRAVEYARD
    if not is_grave:
        sprite = plate(size, _FILLS[space], theme.EDGE, 7).copy()
    elif is_stacked:
        sprite = _tombstone(size)
    else:
        sprite = pygame.transform.rotate(_tombstone((height, width)), 90)
    if is_stacked:
        words = Rect(3, height - 29, width - 6, 28)
        icon = Rect(0, 5, width, words.top - 5)
    else:
        icon = Rect(3, 0, 24, height)
        words = Rect(icon.right + 1, 1, width - icon.right - 3, height - 2)
    across = min(*icon.size, 64) - 4 * is_grave
    if space in _PORTRAITS:
        picture = medallion(space, across, _CAMEO, theme.GOLD)
    else:
        picture = art("food" if space == "take_food" else space, across)
    put(sprite, pygame.transform.rotate(picture, icon_angle), center=icon.center)
    colour = theme.INK if is_grave else theme.BONE
    name = label(title(space), 14 if is_stacked else 12, words.size, colour, BOLD)
    put(sprite, name, center=words.center)
    return sprite


def _tombstone(size: Size) -> Surface:
    right, bottom, dome = size[0] - 1, size[1] - 1, min(size) * 0.48
    outline = f"M1 {bottom} V{dome} A{size[0] / 2 - 1} {dome - 1} 0 0 1 {right} {dome} V{bottom}Z"
    return svg(size, f'<path d="{outline}" fill="{_STONE}" stroke="{_STONE_EDGE}"/>')


@cached
def token(seat: int, mover: str | None, width: int) -> Surface:
    """A seat's mover, or its number until it has chosen one."""
    if mover is None:
        return roundel(seat, width)
    return medallion(mover, width, theme.SEAT_COLOURS[seat], theme.BONE)


def draw_movers(canvas: Surface, scene: Scene) -> None:
    """Each mover stands in the lane, tied to its space. Racers are on the stairs instead."""
    view, count = scene.view, len(scene.view.edition.board)
    tiles = geometry.tiles(count)
    _draw_last_move(canvas, scene.events, count)
    present = [number for number, seat in enumerate(view.seats) if seat.race_steps is None]
    squares = tuple(view.seats[number].position for number in present)
    places = geometry.standing_places(count, squares)
    for number, square, place in zip(present, squares, places, strict=True):
        colour, space = theme.SEAT_COLOURS[number], tiles[square]
        put(canvas, plate(space.inflate(4, 4).size, "none", colour, 9, 2.5), center=space.center)
        _draw_pointer(canvas, Vector2(place), space, colour)
    for number, place in zip(present, places, strict=True):
        put(canvas, token(number, view.seats[number].mover, TOKEN), center=place)


def _draw_pointer(canvas: Surface, place: Vector2, space: Rect, colour: str) -> None:
    tip = Vector2(Rect(place, (0, 0)).clamp(space).topleft)
    if place.distance_to(tip) > TOKEN:  # crowded away from its space
        pygame.draw.aaline(canvas, colour, place, tip)
        return
    side = (tip - place).normalize().rotate(90) * TOKEN * 0.4
    pygame.draw.polygon(canvas, colour, [tip, place + side, place - side])
    pygame.draw.aalines(canvas, colour, False, [place + side, tip, place - side])


def _draw_last_move(canvas: Surface, events: Sequence[Witnessed], count: int) -> None:
    """Footsteps along the lane, for the latest spin that moved somebody."""
    landing = None
    for event in reversed(events):
        if event.kind == "race":
            return
        if event.kind == "land":
            landing = event.value
        elif event.kind == "spin" and landing is not None and event.value is not None:
            stops, lap = geometry.stops(count), len(LANE_POINTS)
            start = stops[(landing - event.value) % count]
            length = lap if event.value >= count else (stops[landing] - start) % lap
            colour = theme.SEAT_COLOURS[event.seat]
            for along in range(0, length, _FOOTSTEP):
                dot = disc(5, colour) if along else disc(11, _GRAVEL, colour, 2)
                put(canvas, dot, center=LANE_POINTS[(start + along) % lap].tolist())
            return
