"""Each seat's mover and Invitation, down the sidebar."""

from pygame import Rect, Surface

from addams_env.games.reunion.drawing.board import token
from addams_env.games.reunion.events import title
from addams_env.rendering import sidebar, theme
from addams_env.rendering.lettering import BOLD, label, text
from addams_env.rendering.scene import Scene
from addams_env.rendering.sprites import art, cached, disc, faded, medallion, put

_HEIGHT = 76
_MOVER, _PLACE_WIDTH, _GUEST = 56, 52, 36  # widths
_GUEST_FILL, _CARD_BACK = "#8fa3b8", "#4a1830"
_SHORT_NAMES = {"donald_and_dexter": "Don & Dex", "food": "Food"}


def draw(canvas: Surface, scene: Scene) -> int:
    """Returns where the room below the seats begins."""
    area = Rect(theme.SIDEBAR.left, sidebar.HEADLINE.bottom + theme.GAP, theme.SIDEBAR.w, _HEIGHT)
    for number in range(len(scene.view.seats)):
        _draw_seat(canvas, scene, number, area)
        area.top = area.bottom + theme.GAP
    return area.top


def _draw_seat(canvas: Surface, scene: Scene, number: int, area: Rect) -> None:
    view, seat = scene.view, scene.view.seats[number]
    active = view.winner if view.is_over else view.turn if view.asked is None else view.asked
    sidebar.panel(canvas, area, sidebar.seat_edge(number, number == active))
    mover = put(canvas, token(number, seat.mover, _MOVER), midleft=(area.left + 8, area.centery))
    if seat.is_nailed:
        badge = put(canvas, disc(28, "#5c2034", theme.BONE), center=mover.move(-8, -6).bottomright)
        put(canvas, art("bed_of_nails", 19), center=badge.move(0, -1).center)
    left = mover.right + 4
    sidebar.draw_name(canvas, scene, number, Rect(left + 6, area.top + 4, 246, 18), 15)
    held = {*seat.guests, *["food"] * seat.has_food}
    for column, name in enumerate((*seat.invitation, "food")):
        x = left + column * _PLACE_WIDTH + _PLACE_WIDTH // 2
        portrait = art(name, _GUEST) if name == "food" else guest_portrait(name, _GUEST)
        place = put(canvas, portrait if name in held else faded(portrait), midtop=(x, area.y + 23))
        if name in held:
            put(canvas, art("tick", 17), center=place.move(-3, -7).bottomright)
        short = _SHORT_NAMES.get(name, title(name).removeprefix("Cousin "))
        words = label(short, 11, (_PLACE_WIDTH, 15), theme.BONE if name in held else theme.ASH)
        put(canvas, words, midtop=(x, place.bottom))


@cached
def guest_portrait(guest: str | None, width: int) -> Surface:
    """None is a card that the viewer hasn't seen."""
    if guest is not None:
        return medallion(guest, width, _GUEST_FILL, theme.GOLD)
    back = disc(width, _CARD_BACK, theme.BRASS).copy()
    put(back, text("?", width * 2 // 3, theme.BRASS, BOLD), center=back.get_rect().center)
    return back
