"""One parameter of a family as tables, figures and searches see it."""

import math

from gengap.spec.fields import Level, Section


class Axis(Section):
    """The values that a parameter can take, and how to name them to a reader.

    No job holds an axis, so changing a label or a unit reruns no training and no evaluation.
    """

    range: tuple[float, float] | None = None
    """The range as stated. A sample need not reach its ends, and nominal may lie outside it."""
    values: tuple[Level, ...] = ()
    """The values of a parameter that has no range, in the order stated."""
    whole: bool = False
    log: bool = False
    """Equal ratios count as equal steps."""

    label: str | None = None
    unit: str | None = None
    fixed_unit: str | None = None
    """The simulator's own unit, which is shown unless the study states a `unit`."""
    relative: bool = False
    """Values multiply the simulator's stock value."""
    stock: float | None = None
    """That stock value in `unit`, where it is known: readers are then shown the product."""

    @property
    def categorical(self) -> bool:
        """True and false, or text: values without an order or a distance."""
        return any(issubclass(kind, bool | str) for kind in set(map(type, self.values)))

    @property
    def bounds(self) -> tuple[float, float]:
        """The lowest and the highest value. The parameter must not be categorical."""
        ends = [float(value) for value in self.range or self.values]
        return min(ends), max(ends)

    def coordinate(self, value: Level) -> float:
        """A number in which distances mean something: the value, its logarithm or its position."""
        if self.categorical:
            return (*self.values, value).index(value)  # a nominal value need not be listed
        if not self.log:
            return float(value)
        # Nominal may be 0, as with a disturbance. It then stands a decade below the axis.
        return math.log10(float(value) if float(value) > 0 else self.bounds[0] / 10)

    def quantile(self, share: float) -> Level:
        """The value with `share` of the axis below it, so a uniform share gives a uniform draw."""
        if not self.range:
            return self.values[min(int(share * len(self.values)), len(self.values) - 1)]
        low, high = self.range
        end = high + 1 if self.whole else high  # the whole number n stands for [n, n + 1)
        if self.log:
            value = min(low * (end / low) ** share, high)
            return math.floor(value) if self.whole else value
        offset = share * (end - low)
        return int(min(low + int(offset), high)) if self.whole else low + offset

    def shown(self, value: float) -> float:
        """A number as readers see it: scale 0.7 of a gear of 100 is 70."""
        return value * (self.stock or 1)

    @property
    def shown_unit(self) -> str:
        """What follows a shown number. Empty if nothing does."""
        unit = self.unit or self.fixed_unit
        return unit or ("× stock" if self.relative and not self.stock else "")  # noqa: RUF001

    def text(self, *values: Level) -> str:
        """One value, as in `70 N·m` or `ice`, or two as a stretch: `70 to 200 N·m`."""
        return f"{' to '.join(map(self._word, values))} {self.shown_unit}".strip()

    def _word(self, value: Level) -> str:
        if isinstance(value, bool):
            return str(value).lower()
        if isinstance(value, str):
            return value
        return f"{float(f'{self.shown(value):.4g}'):g}"  # four digits, yet 25000 and not 2.5e+04
