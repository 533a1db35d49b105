"""`evaluation.record`: which of an environment's `info` values become columns of episodes."""

from typing import Annotated, Literal

from pydantic import AfterValidator

from gengap.errors import GengapError
from gengap.spec.fields import AnyCase

Reduction = Literal["last", "sum", "mean", "min", "max"]
"""How the values of an episode's steps become one."""

OUR_COLUMNS = (
    "task agent seed instance episode episode_seed return weight nominal fault trained_on taken_at "
    "chosen_for range_end box_corner lower_is_better lowest_return highest_return "
    "source_number takes_over"
)
"""Columns of the episode tables whose names neither a parameter nor a recorded value may take."""
_TAKEN = f"{OUR_COLUMNS} length terminated scale"


def _free_names(record: dict[str, Reduction]) -> dict[str, Reduction]:
    if taken := record.keys() & _TAKEN.split():
        raise GengapError(
            f"{min(taken)!r} is already a column of the episode table: "
            "have the environment give the value under another name"
        )
    return record


Reductions = Annotated[dict[str, Annotated[Reduction, AnyCase]], AfterValidator(_free_names)]
