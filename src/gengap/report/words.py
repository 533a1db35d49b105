"""Numbers and lists as the figures, the page and LaTeX spell them."""

import math
from collections.abc import Iterable

_FINEST = 1e-5
"""Below this share of a quantity's usual size, a difference is rounding noise."""


def number(value: float, digits: int = 3, size: float = 0) -> str:
    """At least `digits` significant digits, and none too fine to matter beside `size`."""
    if not math.isfinite(value):
        return "none" if math.isnan(value) else f"{value:g}"
    if size > 0:
        value = round(value, -math.floor(math.log10(size * _FINEST) + 0.5))
    if value == 0:
        return "0"
    if not 1e-7 <= abs(value) < 1e12:
        return f"{value:.{digits}g}"
    decimals = max(0, digits - 1 - math.floor(math.log10(abs(value))))
    text = f"{value:{',' if abs(value) >= 1e4 else ''}.{decimals}f}"
    return text.rstrip("0").rstrip(".") if decimals else text


def percent(share: float) -> str:
    """Never 0% or 100% for what is only nearly so."""
    if math.isnan(share):
        return "none"
    if 0 < share < 0.01 or 0.99 < share < 1:
        return f"{number(100 * share, 4 if share > 0.99 else 1, 1000)}%"
    return f"{round(100 * share)}%"


def listed(names: Iterable[object], most: int | None = None) -> str:
    """Join names as in "a, b and c". Those beyond `most` are only counted."""
    words = [str(name) for name in names]
    if most and len(words) > most:
        words[most - 1 :] = [f"{len(words) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def keeps(measure: str, level: float, lower_is_better: bool) -> str:
    verb = "stays at or below" if lower_is_better else "keeps"
    return f"{verb} {number(100 * level)}% of its nominal {measure}"


def by_text(said: Iterable[tuple[str, Iterable[str]]]) -> dict[str, list[str]]:
    """From each name's texts to each text's names, so that a remark is made once."""
    names: dict[str, list[str]] = {}
    for name, texts in said:
        for text in dict.fromkeys(texts):
            names.setdefault(text, []).append(name)
    return names


def spelled(count: int) -> str:
    """A count in words, up to ten."""
    words = "no one two three four five six seven eight nine ten"
    return words.split()[count] if count <= 10 else f"{count:,}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def sentence(text: str) -> str:
    """Capitalise the first letter, and leave the rest as it is."""
    return text[:1].upper() + text[1:]


def shorten(text: object, most: int) -> str:
    """Put a text on one line, and cut out its middle, because names tend to differ at the ends."""
    line = " ".join(str(text).split())
    return line if len(line) <= most else f"{line[: most // 2]}…{line[1 - most // 2 :]}"
