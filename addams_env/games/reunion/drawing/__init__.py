"""Family Reunion as a picture. Editing this folder doesn't recompile the rules."""

import dataclasses
import functools

import numpy as np
from pygame import Surface

from addams_env.games.reunion.drawing import board, grounds, seats
from addams_env.games.reunion.drawing.moments import moments
from addams_env.games.reunion.edition import Edition
from addams_env.games.reunion.game import FamilyReunion
from addams_env.rendering import frames, sidebar, sprites, theme
from addams_env.rendering.scene import Scene
from addams_env.runtime.table import Table

__all__ = ["draw", "moments"]


def draw(canvas: Surface, scene: Scene) -> None:
    view, events = scene.view, scene.events
    edition = view.edition
    canvas.blit(_backdrop(edition.board, edition.name, edition.race_length), (0, 0))
    board.draw_movers(canvas, scene)
    grounds.draw(canvas, scene)
    is_under_way = view.spins or view.is_over or view.choice not in ("mover", None)
    sidebar.draw_headline(canvas, scene, f"Spin {view.spins}" if is_under_way else "Setting up")
    below_seats = seats.draw(canvas, scene)
    last_spin = max((i for i, event in enumerate(events) if event.kind == "spin"), default=0)
    sidebar.draw_chronicle(canvas, below_seats, events, fresh=len(events) - last_spin)


def board_picture(edition: Edition) -> np.ndarray:
    """An RGB array of an edition's board, before anybody sits down."""
    table = Table(FamilyReunion(players=2, edition=edition))
    table.reset(0)
    empty = dataclasses.replace(table.view(0), seats=())
    return frames.frame(table.game, Scene(empty))[:, : theme.STAGE.width]


@functools.lru_cache(maxsize=4)
def _backdrop(spaces: tuple[str, ...], name: str, race_length: int) -> Surface:
    """All that stays the same throughout an edition's games."""
    backdrop = sprites.wallpaper()
    board.draw_spaces(backdrop, spaces)
    grounds.draw_scenery(backdrop, name, race_length)
    return backdrop
