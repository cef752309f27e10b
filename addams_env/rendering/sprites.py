"""Shapes and artwork, drawn smoothly from SVG once and then cached. Never draw on a sprite."""

import functools
import io
from pathlib import Path
from typing import Any

import pygame
from pygame import Rect, Surface

from addams_env.rendering import theme

ART = Path(__file__).with_name("art")
Size = tuple[int, int]
cached = functools.lru_cache(maxsize=512)


def blank(size: Size) -> Surface:
    return Surface(size, pygame.SRCALPHA, 32)


def put(canvas: Surface, sprite: Surface, **anchor: Any) -> Rect:
    """Draw a sprite with one of its points, such as `center` or `midleft`, at a position."""
    place = sprite.get_rect(**anchor)
    canvas.blit(sprite, place)
    return place


def _quick(image: Surface) -> Surface:
    """A copy in the channel order that pygame blends fastest."""
    copy = blank(image.get_size())
    copy.blit(image, (0, 0))
    return copy


def svg(size: Size, elements: str) -> Surface:
    source = f'<svg width="{size[0]}" height="{size[1]}">{elements}</svg>'
    return _quick(pygame.image.load(io.BytesIO(source.encode()), "shape.svg"))


@cached
def art(name: str, width: int) -> Surface:
    """A drawing from the art folder, at its own proportions."""
    return _quick(pygame.image.load_sized_svg(ART / f"{name}.svg", (width, theme.FRAME.height)))


@cached
def plate(size: Size, fill: str, edge: str = "none", radius: float = 8, line: float = 1) -> Surface:
    """A rounded rectangle."""
    box = f'x="{line / 2}" y="{line / 2}" width="{size[0] - line}" height="{size[1] - line}"'
    paint = f'fill="{fill}" stroke="{edge}" stroke-width="{line}"'
    return svg(size, f'<rect {box} rx="{radius}" {paint}/>')


def disc(width: int, fill: str, edge: str = "none", line: float = 1) -> Surface:
    return plate((width, width), fill, edge, width / 2, line)


@cached
def arch(size: Size, fill: str, edge: str = "none", line: float = 1) -> Surface:
    """A pointed gothic window."""
    left, right, bottom, middle = line, size[0] - line, size[1] - line, size[0] / 2
    spring, shoulder = size[0] * 0.55, size[0] * 0.16
    outline = (
        f"M{left} {bottom} V{spring} Q{left} {shoulder} {middle} {line} "
        f"Q{right} {shoulder} {right} {spring} V{bottom}Z"
    )
    return svg(size, f'<path d="{outline}" fill="{fill}" stroke="{edge}" stroke-width="{line}"/>')


def framed(picture: Surface, shape: Surface, outline: Surface) -> Surface:
    """A picture standing in a shape: cut off by its edge, and then outlined."""
    sprite = shape.copy()
    put(sprite, picture, midbottom=sprite.get_rect().midbottom)
    stencil = shape.copy()
    stencil.fill("white", special_flags=pygame.BLEND_RGB_MAX)
    sprite.blit(stencil, (0, 0), special_flags=pygame.BLEND_RGBA_MIN)
    sprite.blit(outline, (0, 0))
    return sprite


@cached
def medallion(name: str, width: int, fill: str, edge: str) -> Surface:
    """A portrait in a ring."""
    ring = disc(width, "none", edge, max(width / 22, 1.2))
    return framed(art(name, round(width * 0.94)), disc(width, fill), ring)


@cached
def faded(sprite: Surface) -> Surface:
    """A dim, colourless copy. (pygame's own grayscale leaves stripes on ARM.)"""
    ghost = sprite.copy()
    colours = pygame.surfarray.pixels3d(ghost)
    colours[:] = colours.mean(axis=2, keepdims=True)
    ghost.fill((190, 175, 220, 125), special_flags=pygame.BLEND_RGBA_MULT)
    return ghost


@cached
def glow(size: Size, colour: str, reach: int = 10) -> Surface:
    """A halo to centre behind something of that size."""
    halo = blank((size[0] + 4 * reach, size[1] + 4 * reach))
    shade = pygame.Color(colour)
    halo.fill((shade.r, shade.g, shade.b, 0))
    halo.fill(shade, halo.get_rect().inflate(-3 * reach, -3 * reach))
    return pygame.transform.box_blur(pygame.transform.box_blur(halo, reach // 2), reach // 2)


def wallpaper() -> Surface:
    """A new frame-sized backdrop."""
    wall = Surface(theme.FRAME.size, 0, 32)
    wall.fill(theme.NIGHT)
    motif = art("damask", 72)
    for x in range(0, theme.FRAME.width, motif.get_width()):
        for y in range(0, theme.FRAME.height, motif.get_height()):
            wall.blit(motif, (x, y))
    return wall


def hang_webs(canvas: Surface, area: Rect, width: int) -> None:
    """Cobwebs in an area's two upper corners."""
    web = art("web", width)
    put(canvas, web, topleft=area.topleft)
    put(canvas, pygame.transform.flip(web, True, False), topright=area.topright)
