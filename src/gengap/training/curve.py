"""The learning curve: the mean score of training episodes, by when they ended."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from gengap.training.engine import Episode, Ranges

BINS = 100


@dataclass
class Curve:
    """Bins follow from the run's length alone, so the curves of seeds line up."""

    steps: int
    bins: dict[int, tuple[float, int]] = field(default_factory=dict)
    """The sum and the count of scores, by the bin's last step."""
    ranges: dict[int, Ranges] = field(default_factory=dict)
    """Under `train_on: adaptive`: the latest in each bin."""

    def add(self, episodes: Iterable[Episode]) -> None:
        width = -(-self.steps // BINS)
        for step, score, ranges in episodes:
            end = min(-(-int(step) // width) * width, self.steps)
            total, count = self.bins.get(end, (0.0, 0))
            self.bins[end] = total + float(score), count + 1
            if ranges:
                self.ranges[end] = ranges

    def latest(self) -> float | None:
        if not self.bins:
            return None
        total, count = self.bins[max(self.bins)]
        return total / count

    def rows(self) -> list[dict[str, float]]:
        """A bin in which no episode ended has no row. Adaptive ranges add two columns each."""
        return [
            {"step": end, "return": total / count, "episodes": count}
            | {
                f"{name}_{side}": bound
                for name, bounds in self.ranges.get(end, {}).items()
                for side, bound in zip(("low", "high"), bounds, strict=True)
            }
            for end, (total, count) in sorted(self.bins.items())
        ]

    def csv(self) -> str:
        rows = self.rows()
        columns = list(rows[0]) if rows else ["step", "return", "episodes"]
        lines = [columns, *([str(row[name]) for name in columns] for row in rows)]
        return "".join(",".join(line) + "\n" for line in lines)
