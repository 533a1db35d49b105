"""A study's videos, made small enough to stand in the page."""

import base64
import io
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from PIL import Image, ImageSequence

from gengap.report.view import View

MAX_BYTES = 3_000_000
"""Videos go into the page until they take this much. The others are links."""

Videos = Mapping[tuple[str, str], str]
"""By task and agent, the files of the videos that show today's results."""


@dataclass(frozen=True)
class Film:
    task: str
    agent: str
    file: str
    moving: str = ""
    still: str = ""
    """The last frame, for paper and for readers who have asked for less motion."""


def films_of(study: View, directory: Path, videos: Videos) -> list[Film]:
    """A selected agent is shown by the settings whose last policy was chosen for some seed."""
    films, room, choices = [], MAX_BYTES, study.analysis.choices
    for view in study.tasks:
        chosen = (x.chosen.member for x in choices if x.task == view.task and x.chosen.step is None)
        agents = dict.fromkeys([*study.agents, *chosen])
        for agent in (agent for agent in agents if (view.task, agent) in videos):
            file = videos[view.task, agent]
            addresses = _as_webp(directory / file) if room > 0 else ()
            room -= sum(map(len, addresses))
            films.append(Film(view.task, view.agent(agent), file, *addresses))
    return films


def _as_webp(path: Path) -> tuple[str, str]:
    """The whole video and its last frame, as data addresses."""
    with Image.open(path) as video:
        durations = [frame.info["duration"] for frame in ImageSequence.Iterator(video)]
        still = _address(video.convert("RGB"), quality=80)
        return _address(video, save_all=True, duration=durations, quality=55, method=0), still


def _address(image: Image.Image, **options: Any) -> str:
    image.save(content := io.BytesIO(), "WEBP", **options)
    return f"data:image/webp;base64,{base64.b64encode(content.getvalue()).decode()}"
