"""Frames as a small, looping GIF."""

from collections.abc import Iterable
from typing import Any, BinaryIO

import numpy as np
from PIL import GifImagePlugin, Image
from scipy.cluster.vq import vq

from addams_env.rendering.theme import FRAME
from addams_env.support.files import PathLike, atomic_write

_UNCHANGED = 255  # the transparent index of a GIF's palette
_EXACT_COLOURS = 24
_PALETTE_SHARES = {Image.Quantize.MEDIANCUT: 151, Image.Quantize.MAXCOVERAGE: 80}
_LAST_FRAME_MS = 4000
_GIF_TRAILER = b";"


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
    differs = np.ones(new.shape, np.bool_) if old is None else old != new
    changed = differs[..., 0] | differs[..., 1] | differs[..., 2]  # far quicker than `any`
    indices = np.full(changed.shape, _UNCHANGED, np.uint8)
    palette, indices[changed] = _index_colours(new[changed])
    image = Image.fromarray(indices)
    image.putpalette(palette.tobytes().ljust(3 * 256, b"\0"))
    options: dict[str, Any] = {"duration": ms, "transparency": _UNCHANGED, "disposal": 1}
    file.writelines(GifImagePlugin.getdata(image, include_color_table=True, **options))


def _index_colours(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A palette, and each pixel's index in it.

    The commonest colours are exact, so that nothing leaves a ghost on a flat background. Of the
    others, some go to broad gradients and some to small, vivid details.
    """
    packed = pixels.astype(np.int32) @ np.array([1 << 16, 1 << 8, 1], np.int32)
    _, first, which, times = np.unique(packed, True, True, True)
    colours, common = pixels[first], np.argsort(-times)[:_EXACT_COLOURS]
    others = pixels[~np.isin(which, common)]
    parts = [colours[common]]
    for method, count in _PALETTE_SHARES.items() if len(others) else ():
        found = Image.fromarray(others[None]).quantize(count, method).getpalette()
        parts.append(np.array(found, np.uint8).reshape(-1, 3)[:count])
    palette = np.concatenate(parts)
    return palette, vq(colours.astype(float), palette.astype(float))[0][which]
