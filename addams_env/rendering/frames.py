"""Scenes as arrays and as image files."""

import importlib
import threading
from collections.abc import Iterable
from typing import Any, BinaryIO

import numpy as np
import pygame
from PIL import GifImagePlugin, Image

from addams_env.core.game import Game
from addams_env.files import PathLike, atomic_write
from addams_env.rendering.scene import Scene
from addams_env.rendering.theme import FRAME

_UNCHANGED = 255  # the transparent index of a GIF's palette
_LAST_FRAME_MS = 4000
_GIF_TRAILER = b";"
_canvas = pygame.Surface(FRAME.size, 0, 32)  # reused: a new one costs more than drawing on it
_canvas_lock = threading.Lock()


def frame(game: Game, scene: Scene) -> np.ndarray:
    """A new uint8 array, height x width x RGB."""
    pixels = np.empty((FRAME.height, FRAME.width, 3), np.uint8)
    with _canvas_lock:
        importlib.import_module(game.drawing_module).draw(_canvas, scene)
        surface_of(pixels).blit(_canvas, (0, 0))
    return pixels


def surface_of(pixels: np.ndarray) -> pygame.Surface:
    """A surface that shares a frame's memory."""
    return pygame.image.frombuffer(pixels.data, FRAME.size, "RGB")


def save_png(path: PathLike, pixels: np.ndarray) -> None:
    with atomic_write(path) as scratch:
        Image.fromarray(pixels).save(scratch, "PNG", optimize=True)


def save_gif(path: PathLike, frames: Iterable[np.ndarray], fps: float) -> int:
    """Write a looping GIF that lingers on its last frame, and return its number of frames.

    Frames are written as they come, since Pillow's own writer would hold them all in memory.
    """
    with atomic_write(path) as scratch, scratch.open("wb") as file:
        header, _ = GifImagePlugin.getheader(Image.new("P", FRAME.size), info={"loop": 0})
        file.writelines(header)
        shown = waiting = None
        count = 0
        for pixels in frames:
            if waiting is not None:
                if np.array_equal(pixels, waiting):
                    continue
                _write_changes(file, shown, waiting, round(1000 / fps))
            shown, waiting, count = waiting, pixels, count + 1
        if waiting is not None:
            _write_changes(file, shown, waiting, max(_LAST_FRAME_MS, round(1000 / fps)))
        file.write(_GIF_TRAILER)
    return count


def _write_changes(file: BinaryIO, old: np.ndarray | None, new: np.ndarray, ms: int) -> None:
    """One frame, with a palette made for the pixels that differ from the frame before."""
    changed = np.ones(new.shape[:2], np.bool_) if old is None else (old != new).any(axis=2)
    colours = Image.fromarray(new[changed][None]).quantize(
        _UNCHANGED, Image.Quantize.MAXCOVERAGE, kmeans=1
    )
    indices = np.full(changed.shape, _UNCHANGED, np.uint8)
    indices[changed] = np.asarray(colours)[0]
    image = Image.fromarray(indices)
    image.putpalette(bytes(colours.getpalette() or ()).ljust(3 * 256, b"\0"))
    options: dict[str, Any] = {"duration": ms, "transparency": _UNCHANGED, "disposal": 1}
    file.writelines(GifImagePlugin.getdata(image, include_color_table=True, **options))
