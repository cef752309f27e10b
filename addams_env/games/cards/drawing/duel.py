"""The middle of the table: the duel in progress, or else the one just settled."""

from collections.abc import Sequence
from typing import NamedTuple

from pygame import Rect, Surface

from addams_env.game import agent_name
from addams_env.games.cards.drawing.cards import cameo, card, card_size
from addams_env.games.cards.drawing.seats import draw_row
from addams_env.games.cards.events import CARD_WORDS
from addams_env.games.cards.state import KIND_NAMES
from addams_env.rendering import theme
from addams_env.rendering.lettering import BOLD, GOTHIC, paragraph, text
from addams_env.rendering.scene import Scene
from addams_env.rendering.sprites import art, glow, hang_webs, plate, put

TABLE = Rect(14, 188, 772, 344)
_CARD = 154
_CARD_OFFSET = 138  # from the middle of the table to the middle of a duellist's card
_MIDDLE = TABLE.centerx, TABLE.top + 160
_EARLIER = 150, 216  # the room for the cards that a battle has covered
_GRIDS = ((4, 2), (9, 3), (20, 4))  # up to this many of them, in this many columns
_VELVET, _VELVET_EDGE = "#3a1428", "#26101f"


class Duel(NamedTuple):
    played: dict[int, Sequence[str]]  # by seat
    taker: int | None
    verdict: str
    is_past: bool = False


def draw_table(canvas: Surface) -> None:
    canvas.blit(plate(TABLE.size, _VELVET_EDGE, theme.BRASS, 12, 1.5), TABLE)
    cloth = TABLE.inflate(-16, -16)
    put(canvas, glow(cloth.inflate(-110, -110).size, _VELVET, 40), center=TABLE.center)
    canvas.blit(plate(cloth.size, "none", theme.BRASS, 6), cloth)
    hang_webs(canvas, cloth, 84)


def shown_duel(scene: Scene) -> Duel:
    """The table is cleared as soon as it is won, so a settled duel is rebuilt from its events."""
    view = scene.view
    played = {seat: view.seats[seat].played for seat in view.duellists}
    if view.taker is not None:
        count = len(view.left_over) + sum(map(len, played.values()))
        if any(played.values()):
            return Duel(played, view.taker, f"{agent_name(view.taker)} takes {count} cards.")
    elif view.battle is not None:
        return Duel(played, None, f"It takes {CARD_WORDS[view.battle]} to win.")
    flips: dict[int, Sequence[str]] = {}
    taker, verdict = None, "Both have run out of cards."
    for event in reversed(scene.events):
        if flips and event.kind in ("take", "out"):
            break
        if event.kind == "take":
            taker, verdict = event.seat, event.tell()
        elif event.kind == "flip" and event.value is not None:
            flips[event.seat] = (KIND_NAMES[event.value], *flips.get(event.seat, ()))
    if flips:
        return Duel(flips, taker, verdict, is_past=True)
    return Duel(played, None, "" if view.duels else "The cards are dealt.")


def draw(canvas: Surface, scene: Scene) -> None:
    duel = shown_duel(scene)
    for side, seat in zip((-1, 1), sorted(duel.played), strict=False):
        _draw_side(canvas, side, seat, duel.played[seat], seat == duel.taker)
    openers = {cards[0] for cards in duel.played.values() if cards}
    if len(openers) == 1:
        place = put(canvas, cameo(openers.pop(), 64), center=_MIDDLE)
        put(canvas, text("Battle!", 34, theme.GOLD, GOTHIC), midbottom=place.midtop)
    else:
        put(canvas, art("bat", 76), center=_MIDDLE)
    if duel.is_past:
        put(canvas, text("The last duel", 15, theme.ASH), center=(TABLE.centerx, TABLE.top + 29))
    left_over = scene.view.left_over
    verdict = paragraph(duel.verdict, 18 if left_over else 24, TABLE.width, face=BOLD)
    put(canvas, verdict, center=(TABLE.centerx, TABLE.bottom - (54 if left_over else 40)))
    if left_over:
        row = Rect(TABLE.left + 150, TABLE.bottom - 38, TABLE.width - 180, 20)
        put(canvas, text("Left on the table", 15, theme.ASH), midright=row.move(-8, 0).midleft)
        draw_row(canvas, left_over, row)


def _draw_side(canvas: Surface, side: int, seat: int, cards: Sequence[str], has_won: bool) -> None:
    place = Rect((0, 0), card_size(_CARD))
    place.center = _MIDDLE[0] + side * _CARD_OFFSET, _MIDDLE[1]
    name = text(agent_name(seat), 20, theme.SEAT_COLOURS[seat], BOLD)
    put(canvas, name, midbottom=place.move(0, -10).midtop)
    if not cards:
        canvas.blit(plate(place.size, "none", theme.BRASS, 12), place)
        return
    put(canvas, glow(place.size, theme.GOLD if has_won else theme.INK), center=place.center)
    canvas.blit(card(cards[-1], _CARD), place)

    earlier, room = cards[:-1], Rect((0, place.top), _EARLIER)
    room.centerx = place.centerx + side * (place.width + room.width + 16) // 2
    columns = next(columns for most, columns in _GRIDS if len(earlier) <= most)
    rows = max(-(-len(earlier) // columns), 1)
    width = min(room.width // columns, room.height * 5 // (7 * rows)) - 3
    across, down = (length + 3 for length in card_size(width))
    for index, kind in enumerate(earlier):
        row, column = divmod(index, columns)
        x = room.centerx + (column - min(columns, len(earlier)) / 2) * across
        canvas.blit(card(kind, width), (x + 1, room.centery + (row - rows / 2) * down + 1))
