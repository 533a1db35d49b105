"""Where a study's files go."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

MAX_RUNS = 100_000


class Run(NamedTuple):
    """One policy."""

    task: str
    agent: str
    seed: int
    instance: int | None = None
    """The one it is trained on, under `train_on: each`."""
    k: int | None = None
    """Its place among the seed's policies, from 1, under `train_on: sources`."""

    @classmethod
    def parse(cls, task: str, agent: str, run: str) -> Self:
        """The inverse of `path`, from the wildcards of a rule."""
        seed, *rest = (part.partition("-") for part in run.split("/"))
        keys = {"k" if word == "source" else "instance": int(number) for word, _, number in rest}
        return cls(task, agent, int(seed[2]), **keys)

    @property
    def is_alone(self) -> bool:
        """Whether it is its seed's only policy, which is meant for the whole family."""
        return self.instance is None and self.k is None

    @property
    def path(self) -> str:
        seed = f"{self.task}/{self.agent}/seed-{self.seed}"
        if self.k:
            return f"{seed}/source-{self.k}"
        return seed if self.instance is None else f"{seed}/instance-{self.instance}"


class OutputFile(NamedTuple):
    """A file of a table or a figure."""

    path: str
    """The path counts from the results folder."""
    title: str
    caption: str
    category: str
    """The section of Snakemake's own report."""


@dataclass(frozen=True)
class Layout:
    name: str

    @property
    def root(self) -> Path:
        return Path("results", self.name)

    def directory(self, run: Run) -> Path:
        return self.root / "runs" / run.path

    def log(self, rule: str, run: Run) -> Path:
        return self.root / "logs" / rule / f"{run.path}.log"
