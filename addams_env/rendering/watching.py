"""Pictures of a table, and films of a game. They need the render extra."""

import warnings
import weakref
from collections.abc import Iterable, Iterator, Sequence
from types import ModuleType
from typing import Any, Protocol

import numpy as np

from addams_env.game import Game
from addams_env.rendering.scene import REMEMBERED_EVENTS, Scene, witness
from addams_env.support.extras import MissingExtraError, import_extra

# Windows are kept apart from their environments, so that those still pickle and copy.
_windows: "weakref.WeakKeyDictionary[object, Any]" = weakref.WeakKeyDictionary()


class Watched(Protocol):
    """What drawing needs of a `Table`."""

    @property
    def game_on_board(self) -> Game: ...

    @property
    def events(self) -> np.ndarray: ...

    def latest_events(self, count: int) -> np.ndarray: ...

    def view(self, viewer: int | None) -> Any: ...


def renderer(module: str) -> ModuleType:
    """A module of `addams_env.rendering`, or an error that says what to install."""
    return import_extra(f"addams_env.rendering.{module}", "render")


def scene(table: Watched, viewer: int | None, captions: Sequence[str] = ()) -> Scene:
    """The table as a seat, or for None a spectator, sees it."""
    events = witness(table.game_on_board, table.latest_events(REMEMBERED_EVENTS), viewer)
    return Scene(table.view(viewer), events, captions)


def picture(table: Watched, viewer: int | None, captions: Sequence[str] = ()) -> np.ndarray:
    """An RGB array of the table. `captions` say who plays each seat."""
    return renderer("frames").frame(table.game_on_board, scene(table, viewer, captions))


def png_if_possible(table: Watched, viewer: int | None) -> bytes | None:
    """None without the render extra, or for a game that has no pictures."""
    try:
        frames = renderer("frames")
    except MissingExtraError:
        return None
    return frames.png(picture(table, viewer)) if table.game_on_board.drawing_module else None


def film(
    steps: Iterable[Watched], viewer: int | None, captions: Sequence[str] = ()
) -> Iterator[Scene]:
    """A scene for each spin or pair of flips, given a table after its deal and after each step."""
    renderer("frames")
    last = None
    for table in steps:
        view, events = table.view(viewer), witness(table.game_on_board, table.events, viewer)
        earlier = () if last is None else last.events
        if last is not None:
            if not events and view == last.view:
                continue
            drawing = renderer("frames").drawing_of(table.game_on_board)
            for count, moment in drawing.moments(last.view, events):
                yield Scene(moment, [*earlier, *events[:count]][-REMEMBERED_EVENTS:], captions)
        last = Scene(view, [*earlier, *events][-REMEMBERED_EVENTS:], captions)
        yield last


def show(owner: object, title: str, pixels: np.ndarray, seconds: float) -> None:
    """Show a frame in the owner's window, which opens on first use, and wait on it."""
    if owner not in _windows:
        windows = renderer("window")
        if windows.has_screen():
            _windows[owner] = windows.Window(title)
        else:
            _windows[owner] = None
            warnings.warn('there is no display: use render_mode="rgb_array"', stacklevel=3)
    window = _windows[owner]
    if window is not None:
        window.show(pixels)
        window.wait(seconds)


def close_window(owner: object) -> None:
    window = _windows.pop(owner, None)
    if window is not None:
        window.close()
