"""The card games as a picture. Editing this folder doesn't recompile the rules."""

import functools
from collections.abc import Iterator, Sequence

from pygame import Surface

from addams_env.games.cards.drawing import duel, scenery, seats
from addams_env.games.cards.view import View
from addams_env.rendering import sidebar, sprites, theme
from addams_env.rendering.scene import Scene, Witnessed

_UNTOLD = ("put_under", "draw")  # the piles and hands show these


def draw(canvas: Surface, scene: Scene) -> None:
    view = scene.view
    canvas.blit(_backdrop(len(view.seats)), (0, 0))
    seats.draw(canvas, scene)
    duel.draw(canvas, scene)
    sidebar.draw_headline(canvas, scene, f"Duel {view.duels + (not view.is_over)}")
    told = [event for event in scene.events if event.kind not in _UNTOLD]
    flips = [index for index, event in enumerate(told) if event.kind == "flip"]
    fresh = len(told) - (flips[-2] if flips else 0)
    sidebar.draw_chronicle(canvas, scenery.LEGEND.bottom + theme.GAP, told, fresh)


def moments(before: View, events: Sequence[Witnessed]) -> Iterator[tuple[int, View]]:
    """None: one picture holds a whole duel."""
    return iter(())


@functools.cache
def _backdrop(players: int) -> Surface:
    backdrop = sprites.wallpaper()
    duel.draw_table(backdrop)
    scenery.draw_legend(backdrop)
    spare = seats.PLACES[players:]
    if spare:
        scenery.draw_house(backdrop, spare[0].unionall(spare))
    return backdrop
