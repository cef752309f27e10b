"""Each seat's pile and hand."""

from collections.abc import Sequence

from pygame import Rect, Surface

from addams_env.games.cards.drawing.cards import card, card_size, chip
from addams_env.games.cards.view import Card, SeatView
from addams_env.rendering import sidebar, theme
from addams_env.rendering.lettering import BOLD, GOTHIC, text
from addams_env.rendering.scene import Scene
from addams_env.rendering.sprites import glow, plate, put

PLACES = [Rect(corner, (382, 166)) for corner in ((14, 540), (404, 540), (404, 14), (14, 14))]
_PILE, _HAND_CARD, _PILE_CARD = 62, 44, 20  # widths
_CARDS_A_LAYER = 5  # of a pile's thickness
_CARDS_A_ROW = 13
_CHIP = 16, 20


def draw(canvas: Surface, scene: Scene) -> None:
    view = scene.view
    active = (view.winner,) if view.is_over else view.duellists
    for number, (seat, area) in enumerate(zip(view.seats, PLACES, strict=False)):
        is_active = number in active if view.taker is None else number == view.taker
        sidebar.panel(canvas, area, sidebar.seat_edge(number, is_active))
        put(canvas, sidebar.roundel(number, 26), topleft=area.move(10, 8).topleft)
        sidebar.draw_name(canvas, scene, number, Rect(area.left + 42, area.top + 8, 250, 26), 19)
        if seat.is_out:
            put(canvas, text("Out", 48, theme.EDGE, GOTHIC), center=area.move(0, 8).center)
            continue
        held = len(seat.pile) + len(seat.hand)
        count = text(f"{held} card{'s' * (held != 1)}", 19, theme.BONE, BOLD)
        put(canvas, count, midright=(area.right - 12, area.top + 21))
        _draw_cards(canvas, seat, area, any(other.hand for other in view.seats))


def _draw_cards(canvas: Surface, seat: SeatView, area: Rect, has_hands: bool) -> None:
    stack = Rect((area.left + 12, area.top + 47 + 8 * (not has_hands)), card_size(_PILE))
    canvas.blit(plate(stack.size, "none", theme.EDGE, 5), stack)
    for layer in range(-(-len(seat.pile) // _CARDS_A_LAYER)):
        canvas.blit(card(None, _PILE), stack.move(2 * layer, -layer))
    left, top = area.left + 98, area.top + 42
    heading = "Hand" if has_hands else "Pile, from the top"
    put(canvas, text(heading, 13, theme.ASH), topleft=(left, top - 2))
    if has_hands:
        _draw_hand(canvas, seat, left, top + 24)
        draw_row(canvas, seat.pile, Rect(stack.left, area.bottom - 27, area.width - 24, _CHIP[1]))
        return
    width, height = card_size(_PILE_CARD)
    for index, kind in enumerate(seat.pile):
        row, column = divmod(index, _CARDS_A_ROW)
        place = left + column * (width + 1), top + 20 + row * (height + 3)
        canvas.blit(chip(kind, (width, height)), place)


def _draw_hand(canvas: Surface, seat: SeatView, left: int, top: int) -> None:
    """A card that has been chosen, and not yet shown, is raised."""
    raised = seat.hand.index(seat.chosen) if seat.chosen else None
    for index, kind in enumerate(seat.hand):
        place = Rect((left + index * (_HAND_CARD + 2), top), card_size(_HAND_CARD))
        if index == raised:
            place.y -= 7
            put(canvas, glow(place.size, theme.GOLD, 4), center=place.center)
        canvas.blit(card(kind, _HAND_CARD), place)


def draw_row(canvas: Surface, cards: Sequence[Card], area: Rect) -> None:
    """Cards in order from the left, as narrow as they need to be."""
    pitch = min(_CHIP[0], area.width // max(len(cards), 1))
    for index, kind in enumerate(cards):
        canvas.blit(chip(kind, (pitch - 1, area.height)), (area.left + index * pitch, area.top))
