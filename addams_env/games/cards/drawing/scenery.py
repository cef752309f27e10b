"""What never changes: the house, in the places that no seat takes, and who takes whom."""

import pygame
from pygame import Rect, Surface, Vector2

from addams_env.games.cards.drawing.cards import cameo
from addams_env.rendering import sidebar, theme
from addams_env.rendering.lettering import BOLD, GOTHIC, label, text
from addams_env.rendering.sprites import art, framed, plate, put, svg

LEGEND = Rect(theme.SIDEBAR.left, sidebar.HEADLINE.bottom + theme.GAP, theme.SIDEBAR.width, 176)
_CAMEO = 56
_RING = {"gomez": (116, 38), "morticia": (182, 122), "children": (50, 122)}  # each takes the next
_HOUSE_WIDTH = 382


def draw_house(canvas: Surface, area: Rect) -> None:
    house = art("mansion", _HOUSE_WIDTH)
    size = area.width, house.get_height()
    picture = pygame.transform.scale(house.subsurface(0, 0, 1, size[1]), size)  # more of the sky
    put(picture, house, topright=picture.get_rect().topright)
    outline = plate(area.size, "none", theme.BRASS)
    canvas.blit(framed(picture, plate(area.size, theme.INK), outline), area)
    is_wide = area.width > 1.5 * _HOUSE_WIDTH
    name = text("The Card Game", 68 if is_wide else 30, theme.BONE, GOTHIC)
    put(canvas, name, midleft=(area.left + (36 if is_wide else 14), area.top + 56))


def draw_legend(canvas: Surface) -> None:
    sidebar.panel(canvas, LEGEND)
    places = [Vector2(place) for place in _RING.values()]
    arrows = map(_arrow, places, places[1:] + places[:1])
    canvas.blit(svg(LEGEND.size, "".join(arrows)), LEGEND)
    for kind, place in zip(_RING, places, strict=True):
        at = put(canvas, cameo(kind, _CAMEO), center=place + LEGEND.topleft)
        name = text(kind.title(), 14, face=BOLD)
        if kind == "gomez":
            put(canvas, name, midright=at.move(-6, -6).midleft)
        else:
            put(canvas, name, midtop=at.move(0, 1).midbottom)
    put(canvas, text("takes", 15, theme.GOLD), center=sum(places, Vector2()) / 3 + LEGEND.topleft)
    canvas.fill(theme.EDGE, (LEGEND.left + 230, LEGEND.top + 16, 1, LEGEND.height - 32))
    wild = put(canvas, cameo("wild", _CAMEO), center=(LEGEND.right - 51, LEGEND.top + 66))
    put(canvas, label("A Wild takes them all", 14, (80, 40), face=BOLD), midtop=wild.midbottom)


def _arrow(start: Vector2, end: Vector2) -> str:
    along = (end - start).normalize()
    tail, tip = start + along * (_CAMEO / 2 + 5), end - along * (_CAMEO / 2 + 5)
    points = [tail, tip, tip - along.rotate(30) * 9, tip, tip - along.rotate(-30) * 9]
    path = " L".join(f"{point.x:.1f} {point.y:.1f}" for point in points)
    pen = f'stroke="{theme.GOLD}" stroke-width="2" stroke-linejoin="round" stroke-linecap="round"'
    return f'<path d="M{path}" fill="none" {pen}/>'
