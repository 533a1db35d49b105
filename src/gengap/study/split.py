"""Divide a family's instances into those for validation and those for the test."""

import random
from collections.abc import Mapping
from decimal import Decimal
from typing import Annotated

from pydantic import Field

from gengap.spec.family import Family
from gengap.spec.fields import Level, Number, Section, Seed

_TURNS = (5**0.5 / 2 - 0.5, 2**0.5 - 1, 3**0.5 - 1, 13**0.5 / 2 - 1.5, 7**0.5 - 2)
"""No fraction comes close to these numbers, so their multiples fill a circle evenly."""


class Split(Section):
    validation: Annotated[Number, Field(gt=0, lt=1)]
    """The share of the instances that training and choices may see."""
    seed: Seed = 0

    def draw(self, family: Family, sampled: bool) -> list[int]:
        """The validation instances. Each instance has a place on a circle, and an arc is taken.

        A place depends on no other instance, so adding some moves none across the split. It follows
        from the number of a `sampled` instance, since a larger sample starts with the smaller one,
        and otherwise from its values. Most agents train on nominal, so that is never a test.
        """
        start = random.Random(self.seed).random()
        home = _place(family.points[family.nominal], self.seed)
        places = {
            number: number * _TURNS[0] if sampled else _place(point, self.seed) - home
            for number, point in family.points.items()
        }
        return [
            number
            for number, place in places.items()
            if number == family.nominal or (start + place) % 1 < self.validation
        ]


def _place(point: Mapping[str, Level], seed: int) -> float:
    return sum(_turned(name, value, seed) for name, value in point.items())


def _turned(name: str, value: Level, seed: int) -> float:
    """Each decimal digit turns the circle by its own step, so neighbours in a grid lie apart."""
    if isinstance(value, str):
        return random.Random(f"{seed} {name} {value}").random()
    negative, digits, exponent = Decimal(f"{value:.12g}").as_tuple()
    first = int(exponent) + sum(name.encode()) + seed
    turn = sum(x * _TURNS[(first + i) % len(_TURNS)] for i, x in enumerate(reversed(digits)))
    return -turn if negative else turn
