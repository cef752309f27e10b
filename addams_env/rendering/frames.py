"""Scenes as arrays and as PNG files."""

import importlib
import io
import threading
from types import ModuleType

import numpy as np
import pygame
from PIL import Image

from addams_env.errors import AddamsError
from addams_env.game import Game
from addams_env.rendering.scene import Scene
from addams_env.rendering.theme import FRAME
from addams_env.support.files import PathLike, atomic_write

_canvas = pygame.Surface(FRAME.size, 0, 32)  # reused: a new one costs more than drawing on it
_canvas_lock = threading.Lock()


def drawing_of(game: Game) -> ModuleType:
    if game.drawing_module is None:
        raise AddamsError(f"{game.name} has no pictures: its class names no drawing_module")
    return importlib.import_module(game.drawing_module)


def frame(game: Game, scene: Scene) -> np.ndarray:
    """A new uint8 array, height x width x RGB."""
    pixels = np.empty((FRAME.height, FRAME.width, 3), np.uint8)
    with _canvas_lock:
        drawing_of(game).draw(_canvas, scene)
        surface_of(pixels).blit(_canvas, (0, 0))
    return pixels


def surface_of(pixels: np.ndarray) -> pygame.Surface:
    """A surface that shares a frame's memory."""
    return pygame.image.frombuffer(pixels.data, FRAME.size, "RGB")


def png(pixels: np.ndarray) -> bytes:
    content = io.BytesIO()
    Image.fromarray(pixels).save(content, "PNG")
    return content.getvalue()


def save_png(path: PathLike, pixels: np.ndarray) -> None:
    with atomic_write(path) as scratch:
        Image.fromarray(pixels).save(scratch, "PNG", optimize=True)
