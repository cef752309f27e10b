"""Text as sprites, which always fit the room that they are given."""

import functools
import re
from pathlib import Path

import pygame
from pygame import Surface

from addams_env.rendering import theme
from addams_env.rendering.sprites import Size, blank, cached, put

PLAIN, BOLD, GOTHIC = "AlegreyaSans-Medium", "AlegreyaSans-Bold", "GrenzeGotisch-Medium"
SMALLEST = 9
_FONTS = Path(__file__).with_name("fonts")
_AGENT = re.compile(r"player_([0-5])\b")
_MAX_CHARACTERS = 120  # more than any line has room for
_SPACE_WIDTH, _LINE_HEIGHT = 0.22, 1.08  # as shares of the size


@functools.lru_cache(maxsize=4096)
def text(words: str, size: int, colour: str = theme.BONE, face: str = PLAIN) -> Surface:
    # A font is opened afresh each time, since anybody's pygame.quit() would spoil a kept one.
    pygame.font.init()
    font = pygame.font.Font(_FONTS / f"{face}.ttf", size)
    return font.render(words or " ", True, colour)


@cached
def clipped(words: str, size: int, width: int, colour: str = theme.BONE) -> Surface:
    """One line of a user's own text, cut short with an ellipsis if it is too wide."""
    shown = "".join(letter if letter.isprintable() else " " for letter in words[:_MAX_CHARACTERS])
    sprite = text(shown, size, colour)
    while sprite.get_width() > width and shown:
        shown = shown[: min(len(shown) - 1, len(shown) * width // sprite.get_width())]
        sprite = text(f"{shown}…", size, colour)
    return sprite


@cached
def paragraph(
    words: str,
    size: int,
    width: int,
    colour: str = theme.BONE,
    face: str = PLAIN,
    is_centred: bool = False,
) -> Surface:
    """Wrapped text, with each player's name in their colour. It is as wide as its longest line."""
    space, pitch = round(size * _SPACE_WIDTH), round(size * _LINE_HEIGHT)
    lines: list[list[Surface]] = []
    widths: list[int] = []
    for word in words.split() or [""]:
        agent = _AGENT.match(word)
        sprite = text(word, size, theme.SEAT_COLOURS[int(agent[1])] if agent else colour, face)
        if not lines or widths[-1] + space + sprite.get_width() > width:
            lines.append([])
            widths.append(-space)
        lines[-1].append(sprite)
        widths[-1] += space + sprite.get_width()
    block = blank((max(widths), pitch * (len(lines) - 1) + sprite.get_height()))
    for row, (line, used) in enumerate(zip(lines, widths, strict=True)):
        x = (max(widths) - used) // 2 if is_centred else 0
        for sprite in line:
            x = put(block, sprite, topleft=(x, row * pitch)).right + space
    return block


@cached
def label(
    words: str, size: int, room: Size, colour: str = theme.BONE, face: str = PLAIN
) -> Surface:
    """Centred text, at `size` or else the largest size that fits."""
    for smaller in range(size, SMALLEST - 1, -1):
        block = paragraph(words, smaller, room[0], colour, face, True)
        if block.get_width() <= room[0] and block.get_height() <= room[1]:
            return block
    raise ValueError(f"{words!r} does not fit in {room}")
