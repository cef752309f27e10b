"""The parts of the right-hand column that every game has."""

from collections.abc import Sequence

from pygame import Rect, Surface

from addams_env.game import agent_name
from addams_env.rendering import theme
from addams_env.rendering.lettering import BOLD, GOTHIC, clipped, label, paragraph, text
from addams_env.rendering.scene import Scene, Witnessed
from addams_env.rendering.sprites import art, cached, disc, plate, put

HEADLINE = Rect(theme.SIDEBAR.topleft, (theme.SIDEBAR.width, 58))
_PADDING = 10


def panel(canvas: Surface, area: Rect, edge: str = theme.EDGE) -> None:
    canvas.blit(plate(area.size, theme.PANEL, edge, line=1 if edge == theme.EDGE else 2), area)


def seat_edge(seat: int, is_active: bool) -> str:
    return theme.SEAT_COLOURS[seat] if is_active else theme.EDGE


@cached
def roundel(seat: int, width: int) -> Surface:
    """A seat's number on its colour."""
    sprite = disc(width, theme.SEAT_COLOURS[seat], theme.INK, 2).copy()
    number = text(str(seat), width * 3 // 4, theme.INK, BOLD)
    put(sprite, number, center=sprite.get_rect().center)
    return sprite


def draw_name(canvas: Surface, scene: Scene, seat: int, area: Rect, size: int) -> None:
    """A seat's name, a crown if it has won, and who plays it."""
    name = text(agent_name(seat), size, theme.SEAT_COLOURS[seat], BOLD)
    x = put(canvas, name, midleft=area.midleft).right + theme.GAP
    if scene.view.winner == seat:
        x = put(canvas, art("crown", size + 2), midleft=(x, area.centery)).right + theme.GAP
    caption = clipped(scene.caption(seat), size - 2, area.right - x, theme.ASH)
    put(canvas, caption, midleft=(x, area.centery))


def draw_headline(canvas: Surface, scene: Scene, progress: str) -> None:
    view, inside = scene.view, HEADLINE.inflate(-2 * _PADDING, 0)
    panel(canvas, HEADLINE, theme.GOLD if view.is_over else theme.EDGE)
    whose = "the spectator" if view.viewer is None else agent_name(view.viewer)
    first_line, second_line = inside.top + 16, inside.bottom - 17
    put(canvas, text(progress, 22, theme.GOLD, GOTHIC), midleft=(inside.left, first_line))
    seen_by = text(f"as {whose} sees it", 13, theme.ASH)
    put(canvas, seen_by, midright=(inside.right, first_line + 2))
    headline = label(view.headline, 17, (inside.width, 22), face=BOLD)
    put(canvas, headline, midleft=(inside.left, second_line))


def draw_chronicle(canvas: Surface, top: int, events: Sequence[Witnessed], fresh: int) -> None:
    """As many of the latest events as fit from `top` down. The last `fresh` of them are bright."""
    area = Rect(theme.SIDEBAR.left, top, theme.SIDEBAR.width, theme.SIDEBAR.bottom - top)
    panel(canvas, area)
    inside = area.inflate(-2 * _PADDING, -_PADDING)
    lines: list[Surface] = []
    room = inside.height
    for age, event in enumerate(reversed(events)):
        line = paragraph(event.tell(), 15, inside.width, theme.BONE if age < fresh else theme.ASH)
        room -= line.get_height()
        if room < 0:
            break
        lines.append(line)
    y = inside.top
    for line in reversed(lines):
        y = put(canvas, line, topleft=(inside.left, y)).bottom
