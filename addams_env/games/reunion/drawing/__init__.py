"""Family Reunion as a picture. Editing this folder doesn't recompile the rules."""

import functools

from pygame import Surface

from addams_env.games.reunion.drawing import board, grounds, seats
from addams_env.games.reunion.drawing.moments import moments
from addams_env.rendering import sidebar, sprites
from addams_env.rendering.scene import Scene

__all__ = ["draw", "moments"]


def draw(canvas: Surface, scene: Scene) -> None:
    view, events = scene.view, scene.events
    edition = view.edition
    canvas.blit(_backdrop(edition.board, edition.name, edition.race_length), (0, 0))
    board.draw_movers(canvas, scene)
    grounds.draw(canvas, scene)
    sidebar.draw_headline(canvas, scene, f"Spin {view.spins}" if view.spins else "Setting up")
    below_seats = seats.draw(canvas, scene)
    last_spin = max((i for i, event in enumerate(events) if event.kind == "spin"), default=0)
    sidebar.draw_chronicle(canvas, below_seats, events, fresh=len(events) - last_spin)


@functools.lru_cache(maxsize=4)
def _backdrop(spaces: tuple[str, ...], name: str, race_length: int) -> Surface:
    """All that stays the same throughout an edition's games."""
    backdrop = sprites.wallpaper()
    board.draw_spaces(backdrop, spaces)
    grounds.draw_scenery(backdrop, name, race_length)
    return backdrop
