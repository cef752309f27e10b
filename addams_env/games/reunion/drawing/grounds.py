"""The middle of the board: the house, the Food, the spinner, both piles and the stairs."""

from collections.abc import Sequence

from pygame import Rect, Surface, Vector2

from addams_env.game import agent_name
from addams_env.games.reunion.drawing.board import token
from addams_env.games.reunion.drawing.geometry import GROUNDS
from addams_env.games.reunion.drawing.seats import guest_portrait
from addams_env.games.reunion.events import counted, thing_title
from addams_env.games.reunion.state import LUCKY_SPIN
from addams_env.games.reunion.view import View
from addams_env.rendering import theme
from addams_env.rendering.lettering import BOLD, GOTHIC, clipped, label, paragraph, text
from addams_env.rendering.scene import Scene, Witnessed
from addams_env.rendering.sprites import art, cached, disc, framed, medallion, plate, put, svg

_SPINNER = Rect(10, 218, 128, 128).move(GROUNDS.topleft)
_THING_CARD = Rect(150, 224, 84, 118).move(GROUNDS.topleft)
_STAIRS = Rect(250, 258, 186, 88).move(GROUNDS.topleft)
_CELLAR = Rect(432, 292, 58, 58).move(GROUNDS.topleft)
_GUEST_PILE = Rect(10, 374, 476, 34).move(GROUNDS.topleft)
_CAPTIONS = GROUNDS.top + 358
_RACER, _GUEST = 32, 28  # widths
_GUESTS_SHOWN = 13
_MAX_LABELLED_WEDGES = 16
_STEP, _TREAD = "#3a3252", "#a79dbd"


def draw_scenery(canvas: Surface, name: str, race_length: int) -> None:
    picture = plate(GROUNDS.size, theme.INK, radius=0).copy()
    picture.blit(art("mansion", GROUNDS.width), (0, 0))
    outline = plate(GROUNDS.size, "none", theme.BRASS, 10, 1.5)
    canvas.blit(framed(picture, plate(GROUNDS.size, theme.INK, radius=10), outline), GROUNDS)
    left = GROUNDS.left + 20
    put(canvas, text("Family Reunion", 43, theme.BONE, GOTHIC), midleft=(left, GROUNDS.top + 38))
    edition = clipped(f"Edition: {name}", 15, 220, theme.GOLD)
    put(canvas, edition, midleft=(left + 2, GROUNDS.top + 76))
    sign = text("The Stairs", 22, theme.BRASS, GOTHIC)
    put(canvas, sign, midright=(_CELLAR.right - 4, _SPINNER.top + 12))
    canvas.blit(_staircase(race_length), _STAIRS)
    canvas.blit(art("cellar", _CELLAR.width), _CELLAR)


def draw(canvas: Surface, scene: Scene) -> None:
    view = scene.view
    _draw_food(canvas, view)
    _draw_spinner(canvas, view, _latest(scene.events, "spin", "opening_spin"))
    _draw_thing_card(canvas, view, _latest(scene.events, "thing"))
    _draw_race(canvas, view)
    _draw_guest_pile(canvas, view.guest_pile)


def _latest(events: Sequence[Witnessed], *kinds: str) -> Witnessed | None:
    return next((event for event in reversed(events) if event.kind in kinds), None)


def _caption(canvas: Surface, words: str, x: int) -> None:
    put(canvas, paragraph(words, 14, GROUNDS.width, theme.ASH), center=(x, _CAPTIONS))


def _draw_food(canvas: Surface, view: View) -> None:
    who, portrait = "Granny", medallion("granny", 38, "#5a4220", theme.GOLD)
    for number, seat in enumerate(view.seats):
        if seat.has_food:
            who, portrait = agent_name(number), token(number, seat.mover, 38)
    place = put(canvas, portrait, midleft=(GROUNDS.left + 21, GROUNDS.top + 122))
    place = put(canvas, art("food", 40), midleft=(place.right + 4, place.centery - 1))
    words = paragraph(f"{who} has the Food", 15, 84, face=BOLD)
    put(canvas, words, midleft=(place.right + 7, place.centery + 1))


def _draw_spinner(canvas: Surface, view: View, spin: Witnessed | None) -> None:
    if spin is None:
        canvas.blit(_spinner(view.edition.spinner, None, theme.GOLD), _SPINNER)
        _caption(canvas, "The spinner", _SPINNER.centerx)
    else:
        colour = theme.SEAT_COLOURS[spin.seat]
        canvas.blit(_spinner(view.edition.spinner, spin.value, colour), _SPINNER)
        _caption(canvas, f"{agent_name(spin.seat)} spun {spin.value}", _SPINNER.centerx)


@cached
def _spinner(values: tuple[int, ...], spun: int | None, colour: str) -> Surface:
    """A wedge for each value, with the one spun lit and repeated on the hub."""
    centre, radius, sweep = Vector2(_SPINNER.size) / 2, _SPINNER.width / 2 - 2, 360 / len(values)
    lit = None if spun is None else values.index(spun)
    up, wedges = Vector2(0, -radius), []
    for index, value in enumerate(values):
        a, b = (centre + up.rotate(sweep * (index + side)) for side in (-0.5, 0.5))
        plain = "#5c2034" if value == LUCKY_SPIN else ("#3d2c5a", "#2a2040")[index % 2]
        path = f"M{centre.x} {centre.y} L{a.x:.2f} {a.y:.2f} "
        path += f"A{radius} {radius} 0 0 1 {b.x:.2f} {b.y:.2f}Z"
        fill = colour if index == lit else plain
        wedges.append(f'<path d="{path}" fill="{fill}" stroke="{theme.INK}"/>')
    sprite = svg(_SPINNER.size, "".join(wedges))
    sprite.blit(disc(_SPINNER.width, "none", theme.GOLD, 2.5), (0, 0))
    size = 19 if len(values) <= _MAX_LABELLED_WEDGES // 2 else 14
    for index, value in enumerate(values if len(values) <= _MAX_LABELLED_WEDGES else ()):
        number = text(str(value), size, theme.INK if index == lit else theme.BONE, BOLD)
        put(sprite, number, center=centre + up.rotate(sweep * index) * 0.73)
    put(sprite, disc(54, theme.INK, theme.GOLD, 2), center=centre)
    hub = art("thing", 36) if spun is None else text(str(spun), 36, colour, BOLD)
    put(sprite, hub, center=centre)
    return sprite


def _draw_thing_card(canvas: Surface, view: View, read: Witnessed | None) -> None:
    """The card last read. It went to the bottom of the pile."""
    if not view.thing_pile:
        return
    if read is None or read.value is None:
        canvas.blit(art("card_back", _THING_CARD.width), _THING_CARD)
        _caption(canvas, counted(len(view.thing_pile), "Thing card"), _THING_CARD.centerx)
    else:
        words = thing_title(view.edition.thing_kinds[read.value])
        canvas.blit(_thing_card(words, theme.SEAT_COLOURS[read.seat]), _THING_CARD)
        _caption(canvas, "Last Thing card", _THING_CARD.centerx)


@cached
def _thing_card(words: str, colour: str) -> Surface:
    card = plate(_THING_CARD.size, "#1d4747", colour, 7, 2).copy()
    inside = card.get_rect().inflate(-10, -12)
    below = put(card, art("thing", 50), midtop=inside.midtop).bottom
    room = Rect(inside.left, below, inside.width, inside.bottom - below)
    put(card, label(words, 15, room.size, face=BOLD), center=room.center)
    return card


def _tread(step: int, race_length: int) -> Rect:
    """The top of a step, within the staircase. Racers start on step 0."""
    width, drop = _STAIRS.width / race_length, _STAIRS.height / race_length
    left, right = round(step * width), round((step + 1) * width)
    return Rect(left, round(step * drop), right - left, 2)


def _staircase(race_length: int) -> Surface:
    sprite = plate(_STAIRS.size, "none").copy()
    for step in range(race_length):
        tread = _tread(step, race_length)
        sprite.fill(_STEP, (tread.topleft, (tread.width, _STAIRS.height)))
        sprite.fill(_TREAD, tread)
    return sprite


def _draw_race(canvas: Surface, view: View) -> None:
    length, placed, scores = view.edition.race_length, Rect(0, 0, 0, 0), []
    for number, seat in enumerate(view.seats):
        if seat.race_steps is not None:
            place = Rect(0, 0, _RACER, _RACER)
            place.midbottom = _tread(seat.race_steps, length).move(_STAIRS.topleft).midtop
            if place.colliderect(placed):
                place.bottom = placed.top
            placed = put(canvas, token(number, seat.mover, _RACER), center=place.center)
            scores.append(f"{agent_name(number)} on {seat.race_steps}")
    words = f"{', '.join(scores)} of {length}" if scores else f"{counted(length, 'step')} down"
    _caption(canvas, words if scores else f"{words} to the Cellar", _STAIRS.union(_CELLAR).centerx)


def _draw_guest_pile(canvas: Surface, pile: Sequence[str | None]) -> None:
    """Its top cards, from the left, face up where the viewer knows them."""
    canvas.blit(plate(_GUEST_PILE.size, theme.NIGHT, theme.EDGE, 17), _GUEST_PILE)
    y = _GUEST_PILE.centery
    name = text(f"Pile of {len(pile)}:", 15, theme.GOLD, BOLD)
    put(canvas, name, midright=(_GUEST_PILE.left + 76, y))
    x = _GUEST_PILE.left + 81
    for guest in pile[: _GUESTS_SHOWN - (len(pile) > _GUESTS_SHOWN)]:
        x = put(canvas, guest_portrait(guest, _GUEST), midleft=(x, y)).right + 2
    if len(pile) > _GUESTS_SHOWN:
        more = text(f"+{len(pile) - _GUESTS_SHOWN + 1}", 15, theme.ASH, BOLD)
        put(canvas, more, midleft=(x + 2, y))
