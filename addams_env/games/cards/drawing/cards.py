"""The cards' faces and backs, at any size."""

from pygame import Rect, Surface

from addams_env.games.cards.view import Card
from addams_env.rendering import theme
from addams_env.rendering.lettering import BOLD, GOTHIC, text
from addams_env.rendering.sprites import Size, arch, art, cached, disc, framed, plate, put

COLOURS = {"gomez": "#d0703a", "morticia": "#a85a9e", "children": "#4b9f9a", "wild": "#9aab4a"}
_PAIRS = ("children", "wild")  # two people, who need the whole width
_PROPORTION = 1.4
_WIDTH_FOR_A_NAME = 60
_BACK = "#4a1830"


def card_size(width: int) -> Size:
    return width, round(width * _PROPORTION)


def _portrait(kind: str, width: int) -> Surface:
    return art(kind, width if kind in _PAIRS else round(width * 1.12))


@cached
def cameo(kind: str, width: int) -> Surface:
    ring = disc(width, "none", theme.GOLD, 2)
    return framed(_portrait(kind, round(width * 0.86)), disc(width, COLOURS[kind]), ring)


@cached
def card(kind: Card, width: int) -> Surface:
    """A portrait in a gothic window, or for None a card's back."""
    if kind is None:
        return art("card_back", width)
    face = plate(card_size(width), theme.BONE, theme.INK, width / 12).copy()
    margin, is_named = round(width / 16) + 1, width >= _WIDTH_FOR_A_NAME
    window = face.get_rect().inflate(-2 * margin, -2 * margin)
    window.height -= is_named * round(width * 0.2)
    shape, outline = arch(window.size, COLOURS[kind]), arch(window.size, "none", theme.INK, 1.2)
    face.blit(framed(_portrait(kind, window.width), shape, outline), window)
    if is_named:
        below = Rect(0, window.bottom, width, face.get_height() - window.bottom)
        name = text(kind.title(), round(width * 0.2), theme.INK, GOTHIC)
        put(face, name, center=below.move(0, -width // 40).center)
        initial = text(kind[0].upper(), width // 9, theme.BLOOD, BOLD)
        for x in (window.left + width // 22, window.right - width // 22):
            put(face, initial, center=(x, window.top + width // 22))
    return face


@cached
def chip(kind: Card, size: Size) -> Surface:
    """A card too small for a picture: its colour and initial."""
    if kind is None:
        return plate(size, _BACK, theme.BRASS, 2, 0.8)
    sprite = plate(size, COLOURS[kind], radius=2).copy()
    initial = text(kind[0].upper(), min(size[0] + 1, 15), theme.INK, BOLD)
    put(sprite, initial, center=sprite.get_rect().center)
    return sprite
