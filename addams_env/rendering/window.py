"""A resizable window that shows frames."""

import os
from collections.abc import Callable

import numpy as np
import pygame

from addams_env.rendering import theme
from addams_env.rendering.frames import surface_of

_TICKS_A_SECOND = 60  # how often a waiting window answers its user
_CLOSING_KEYS = (pygame.K_ESCAPE, pygame.K_q)


def has_screen() -> bool:
    """With no display, SDL quietly draws off screen. That counts only if it was asked for."""
    try:
        pygame.display.init()
    except pygame.error:
        return False
    is_invisible = pygame.display.get_driver() in ("offscreen", "dummy")
    return not is_invisible or "SDL_VIDEODRIVER" in os.environ


class Window:
    """Once its user has closed it, it ignores whatever it is shown."""

    def __init__(self, title: str) -> None:
        pygame.display.init()
        self._window = pygame.Window(title, theme.FRAME.size, resizable=True)
        self._clock = pygame.Clock()
        self._picture = pygame.Surface(theme.FRAME.size)
        self.is_open = True

    def show(self, pixels: np.ndarray) -> None:
        self._picture = surface_of(pixels)
        self._paint()

    def wait(self, seconds: float) -> int | None:
        """Keep answering the user for that long, or until a key, which is then returned."""
        self._clock.tick()
        while self.is_open and seconds > 0:
            for event in pygame.event.get():
                if getattr(event, "window", None) not in (None, self._window):
                    continue
                key = event.key if event.type == pygame.KEYDOWN else None
                if event.type in (pygame.QUIT, pygame.WINDOWCLOSE) or key in _CLOSING_KEYS:
                    self.close()
                    return None
                if key is not None:
                    return key
                if event.type in (pygame.WINDOWEXPOSED, pygame.WINDOWSIZECHANGED):
                    self._paint()
            seconds -= self._clock.tick(_TICKS_A_SECOND) / 1000
        return None

    def close(self) -> None:
        if self.is_open:
            self.is_open = False
            self._window.destroy()

    def _paint(self) -> None:
        if not self.is_open:
            return
        screen = self._window.get_surface()
        place = theme.FRAME.fit(screen.get_rect())
        screen.fill(theme.INK)
        screen.blit(pygame.transform.smoothscale(self._picture, place.size), place)
        self._window.flip()


def browse(title: str, frame_at: Callable[[int], np.ndarray], count: int, fps: float) -> None:
    """Play frames until the window is closed. Space pauses; arrows, Home and End move about."""
    window = Window(f"{title}  (space pauses, arrows step, Esc closes)")
    index, is_paused = 0, False
    try:
        while window.is_open:
            window.show(frame_at(index))
            key = window.wait(float("inf") if is_paused or index == count - 1 else 1 / fps)
            jumps = {
                pygame.K_LEFT: index - 1,
                pygame.K_RIGHT: index + 1,
                pygame.K_HOME: 0,
                pygame.K_END: count - 1,
            }
            if key is None:
                index += 1
            elif key in jumps:
                index, is_paused = min(max(jumps[key], 0), count - 1), True
            elif key == pygame.K_SPACE:
                is_paused = not is_paused
    finally:
        window.close()
