"""Numbers and names as the figures, the page and LaTeX spell them."""

import math
from collections.abc import Iterable

from gengap.analysis.arrays import FamilyArrays
from gengap.model.settings import Normalization


def number(value: float, digits: int = 3) -> str:
    """At least `digits` significant digits, and no exponent for ordinary sizes."""
    if math.isnan(value):
        return "none"
    if 10 ** (digits - 1) <= abs(value) < 1e9:
        return f"{value:.0f}"
    return f"{value + 0:.{digits}g}"


def listed(names: Iterable[object], most: int = 8) -> str:
    """As in "a, b and c"."""
    words = [str(name) for name in names]
    if len(words) > most:
        words[most - 1 :] = [f"{len(words) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def score_name(normalization: Normalization) -> str:
    if normalization.baseline is not None:
        return f"score relative to {normalization.baseline}"
    return "score" if normalization.range is None else "normalised score"


def instance_name(family: FamilyArrays, position: int) -> str:
    """By its parameters where it has a few, or else by its label."""
    parameters = family.parameters
    values = [(name, column.iloc[position]) for name, column in parameters.items()]
    setting = ", ".join(f"{name} {value_name(value)}" for name, value in values)
    return setting if 0 < len(values) <= 4 else f"instance {family.instances.index[position]}"


def value_name(value: object) -> str:
    return number(value, 4) if isinstance(value, float) else str(value)
