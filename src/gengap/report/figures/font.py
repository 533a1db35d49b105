"""A lean copy of matplotlib's font.

Each PDF embeds the glyphs that it uses. Picking them from the 6,000 of DejaVu Sans takes longer
than drawing the figure, so the common ones are picked once and kept in matplotlib's cache.
"""

import zlib
from functools import cache
from pathlib import Path

import matplotlib
from fontTools import subset
from matplotlib.font_manager import fontManager

from gengap.files import atomic

_WHOLE, _LEAN = "DejaVu Sans", "Gengap Sans"
_CHARACTERS = "".join(map(chr, range(32, 127))) + "×·°µ²³…−σ"  # noqa: RUF001
_FAMILY, _FULL_NAME, _POSTSCRIPT_NAME = 1, 4, 6
"""The numbers of a font's names. DejaVu's licence asks that a changed copy has other names."""


@cache
def families() -> list[str]:
    """The lean font, and then the whole one for any other character."""
    source = Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf")
    key = zlib.crc32(f"{_CHARACTERS} {source.stat().st_size}".encode())
    path = Path(matplotlib.get_cachedir(), f"gengap-sans-{key:x}.ttf")
    if not path.exists():
        _write_lean(source, path)
    fontManager.addfont(path)
    return [_LEAN, _WHOLE]


def _write_lean(source: Path, path: Path) -> None:
    options = subset.Options(hinting=False, glyph_names=True, name_IDs=[0, 1, 2, 4, 6, 13])
    options.drop_tables += ["GSUB", "GPOS", "GDEF", "MATH", "FFTM", "kern"]
    subsetter = subset.Subsetter(options)
    subsetter.populate(text=_CHARACTERS)
    with subset.load_font(source, options) as font, atomic(path) as temporary:
        subsetter.subset(font)
        names = {_FAMILY: _LEAN, _FULL_NAME: _LEAN, _POSTSCRIPT_NAME: _LEAN.replace(" ", "")}
        for record in font["name"].names:
            record.string = names.get(record.nameID, record.string)
        font.save(temporary)
