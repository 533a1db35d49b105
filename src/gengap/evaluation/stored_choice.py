"""The instance that a source of `train_on: sources` trains on, as a result in the store.

It is stored so that the head and every job agree on it, and so that a dry run fits no model. Light
imports only at the top.
"""

import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from gengap.errors import GengapError
from gengap.evaluation.stored import StoredEpisodes
from gengap.files import write_json
from gengap.spec.family import Family
from gengap.spec.fields import fingerprint
from gengap.store.records import Record
from gengap.store.stored import Stored, copy_file

if TYPE_CHECKING:
    import numpy as np

FORMAT = 1
CHOICE, TRIALS = "choice.json", "trials.parquet"

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class StoredChoice(Stored):
    family: Family
    candidates: Sequence[int]
    by_gain: bool
    earlier: Sequence[tuple[int, StoredEpisodes]]
    """Each source before this one: its instance, and its episodes on the candidates."""

    @cached_property
    def key(self) -> str:
        """The number of sources is no part of it, so a study can be extended."""
        fields = {"points", "weights", "axes", "nominal", "lower_is_better"}
        shown = {"axes": {"__all__": {"label", "unit", "stock"}}}
        family = self.family.model_dump(
            mode="json", include=fields, exclude=shown, exclude_defaults=True
        )
        earlier = [(instance, trials.key) for instance, trials in self.earlier]
        return f"train/{fingerprint([CHOICE, family, self.candidates, self.by_gain, earlier])}"

    @property
    def instance(self) -> int:
        """The choice must not be lacking."""
        stated = json.loads((path := self.entries[0].folder / CHOICE).read_bytes())
        if stated["format"] > FORMAT:
            raise GengapError(f"{path} has a newer format than {FORMAT}: upgrade gengap")
        return stated["instance"]

    def complete(self) -> None:
        """Choose, unless the store has the choice."""
        from gengap.search.sources import Sources

        if not self.why_lacking():
            return
        trained, trials = [x for x, _ in self.earlier], [x for _, x in self.earlier]
        sources = Sources(self.family, self.candidates)
        if self.by_gain:
            instance = sources.next_by_gain(trained, self._scores(trials))
        else:
            instance = sources.next_by_spread(trained)
        log.info("%s trains on %s.", self.folder, self.family.describe(instance))
        # The choice goes out of date with the episodes that it was made from.
        read = {k: x for each in trials for one in each.entries for k, x in one.record.read.items()}
        record = Record(
            self.key, read=read, outputs={CHOICE: None}, note=f"{self.folder}, a choice"
        )
        with self.store.draft(self.key) as draft:
            point = self.family.points[instance]
            write_json(draft / CHOICE, {"format": FORMAT, "instance": instance, "values": point})
            self.take(self.store.add(self.key, draft, record))

    def takeovers(self, trials: Sequence[StoredEpisodes]) -> list[list[int]]:
        """For each of these sources, the instances that it serves better than those before it."""
        from gengap.search.sources import Sources

        return Sources(self.family, self.candidates).takeovers(self._scores(trials))

    def is_complete(self) -> bool:
        return True

    def files(self) -> list[str]:
        return [CHOICE]

    def write_files(self) -> None:
        copy_file(self.entries[0].folder / CHOICE, self.folder / CHOICE)

    def _scores(self, trials: Sequence[StoredEpisodes]) -> "np.ndarray":
        """Sources x candidates. A fault in any of its episodes makes a mean NaN."""
        import numpy as np

        means = [each.read().groupby("instance")["return"].mean(skipna=False) for each in trials]
        rows = [each[list(self.candidates)] for each in means]
        return np.reshape(rows, (len(trials), len(self.candidates)))
