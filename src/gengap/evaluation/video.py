"""Episodes from one start, side by side, as an animated GIF."""

import math
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import count
from pathlib import Path
from typing import NamedTuple

from matplotlib.font_manager import findfont
from PIL import Image, ImageDraw, ImageFont

from gengap.files import atomic
from gengap.simulators.base import Point, Policy, World
from gengap.simulators.rollout import play

MAX_FRAMES = 500
"""Filming stops after so many frames. The caption's return is still the whole episode's."""
_FRAME_SECONDS = 0.04  # No frame is shorter: steps are skipped, and not shown in slow motion.
_LINE_LETTERS, _LINE_HEIGHT = 42, 20


class _Film(NamedTuple):
    caption: list[str]
    frames: list[Image.Image]


def write_video(
    path: str | Path, world: World, panels: Sequence[tuple[str, Point, Policy]], seed: int
) -> None:
    """Film one episode per (label, point, policy) in real time, all with episode seed `seed`."""
    stride = math.ceil(round(_FRAME_SECONDS / world.step_seconds, 6))
    sheets = _side_by_side([_film(world, *panel, seed, stride) for panel in panels])
    with atomic(path) as temporary:
        milliseconds = round(1000 * stride * world.step_seconds, -1)
        next(sheets).save(
            temporary, "GIF", save_all=True, append_images=sheets, duration=milliseconds, loop=0
        )


def _film(world: World, label: str, point: Point, policy: Policy, seed: int, stride: int) -> _Film:
    frames: list[Image.Image] = []
    steps = count()
    with closing(world.simulator(1)) as simulator:

        def shoot() -> None:
            if next(steps) % stride == 0 and len(frames) < MAX_FRAMES:
                frames.append(Image.fromarray(simulator.render(0)))

        outcome = play(world, simulator, policy, point, [seed], on_step=shoot)
    result = outcome.fault[0] or f"episode return {outcome.score[0]:.4g}"
    if outcome.terminated[0]:  # Its last frame is held, which could pass for standing still.
        result += f", ended after {outcome.length[0] * world.step_seconds:.3g} s"
    return _Film([*textwrap.wrap(label, _LINE_LETTERS), result], frames)


def _side_by_side(films: list[_Film]) -> Iterator[Image.Image]:
    """A film that ends early holds its last frame."""
    width, height = films[0].frames[0].size
    top = _LINE_HEIGHT * max(len(film.caption) for film in films)
    background = Image.new("RGB", (width * len(films), top + height), "white")
    font = ImageFont.truetype(findfont("DejaVu Sans"), 13)
    for column, film in enumerate(films):
        corner = column * width + 6, 3
        ImageDraw.Draw(background).text(corner, "\n".join(film.caption), "black", font)
    palette = None  # All frames share the first one's palette, or the film would flicker.
    for index in range(max(len(film.frames) for film in films)):
        sheet = background.copy()
        for column, (_, frames) in enumerate(films):
            sheet.paste(frames[min(index, len(frames) - 1)], (column * width, top))
        palette = palette or sheet.quantize(method=Image.Quantize.MAXCOVERAGE)
        yield sheet.quantize(palette=palette, dither=Image.Dither.NONE)
