"""How results are shown. A change here reruns the drawing and nothing else."""

from typing import Annotated, Any

from pydantic import BeforeValidator

from gengap.errors import GengapError
from gengap.model.fields import Section, Text


def _hex(color: Any) -> str:
    if color == "":
        return color
    from matplotlib.colors import is_color_like, to_hex  # slow, so only for a stated colour

    if color is None:  # what YAML makes of `color: #c00`
        raise GengapError('a colour that starts with # needs quotes, as in color: "#c00"')
    if not isinstance(color, str) or not is_color_like(color) or color.lower() == "none":
        raise GengapError(f'{color!r} is no colour: write one as "#c00", "crimson" or "tab:blue"')
    return to_hex(color)


class Look(Section):
    """An agent's appearance in figures, LaTeX tables and the report."""

    label: Text | None = None
    """Default: its name."""
    color: Annotated[str, BeforeValidator(_hex)] = ""
    """Default: one from a palette that is safe for colour-blind readers."""
