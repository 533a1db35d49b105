"""From a family's definition to its instances and their weights."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from typing import Any

from gengap.errors import GengapError, unknown
from gengap.spec import builtin
from gengap.spec.axis import Axis
from gengap.spec.family import Family
from gengap.spec.fields import Level
from gengap.spec.split import VALIDATION
from gengap.study import designs
from gengap.study.definition import FamilyDefinition, check_size
from gengap.study.designs import Point
from gengap.study.parameter import Parameter, kind_of


def spell_out(
    definition: FamilyDefinition,
    stock_value: Callable[[str], Level],
    whole: Collection[str] = (),
) -> Family:
    """Number the instances from 1. A nominal point that is not among them joins with weight 0."""
    parameters = definition.parameters
    whole = [name for name, parameter in parameters.items() if parameter.whole or name in whole]
    nominal = {name: _nominal(name, each, stock_value) for name, each in parameters.items()}
    points, stated, sides = _design(definition, nominal, whole)
    points = [_typed({name: point[name] for name in parameters}, whole) for point in points]
    for name in parameters:  # A switch may have its values written as 0 and 1.
        if isinstance(nominal[name], bool) and not isinstance(points[0][name], bool):
            nominal[name] = int(nominal[name])
    axes = {name: _axis(definition, name, name in whole, points) for name in parameters}
    weights = _weights(definition, axes, points, stated, nominal)
    numbered = _numbered(points, weights, sides, _typed(nominal, whole))
    family = Family(world=definition.world(), axes=axes, **numbered)
    if not definition.split:
        return family
    if sides:
        raise GengapError(f"{definition.instances.csv} has a column `split`: drop it or the key")
    sampled = bool(definition.instances.sample or definition.instances.sobol)
    return family.model_copy(update={"validation": tuple(definition.split.draw(family, sampled))})


def with_instances(family: Family, table: Any) -> tuple[Family, list[int]]:
    """The family with a data frame's or a file's rows as its instances, and those rows' numbers.

    A parameter without a column stays nominal.
    """
    from gengap.ingest.points import read_points  # This imports pandas, which dry runs avoid.

    nominal = family.points[family.nominal]
    rows, weights, sides = read_points(table, nominal)
    check_size([len(rows)])
    whole = [name for name, axis in family.axes.items() if axis.whole]
    points = [_typed(nominal | _like(family, row), whole) for row in rows.values()]
    listed = _numbered(points, weights or [1.0] * len(points), sides, nominal)
    return family.model_copy(update=listed), list(range(1, len(points) + 1))


def _like(family: Family, row: Point) -> Point:
    """A table's values as the family has them: known categories, and its own integers."""
    like = dict(row)
    for name, value in row.items():
        known = (*family.axes[name].values, family.points[family.nominal][name])
        if isinstance(value, str) and value not in known:
            raise unknown(f"value of {name}", value, set(map(str, known)))
        if type(known[0]) in (bool, int) and value == type(known[0])(value):
            like[name] = type(known[0])(value)
    return like


def _numbered(
    points: list[Point], weights: list[float], sides: list[str], nominal: Point
) -> dict[str, Any]:
    if not (total := math.fsum(weights)):
        raise GengapError("every instance has weight 0")
    found = (i for i, point in enumerate(points) if same_point(point, nominal))
    if (position := next(found, len(points))) == len(points):
        points, weights = [*points, nominal], [*weights, 0.0]
        sides = sides and [*sides, VALIDATION]
    return {
        "points": dict(enumerate(points, 1)),
        "weights": {i: weight / total for i, weight in enumerate(weights, 1)},
        "nominal": position + 1,
        "validation": tuple(i for i, side in enumerate(sides, 1) if side == VALIDATION),
    }


def _nominal(name: str, parameter: Parameter, stock_value: Callable[[str], Level]) -> Level:
    if parameter.nominal is not None:
        return parameter.nominal
    value = 1.0 if parameter.relative else stock_value(name)
    stated = (parameter.values or parameter.range or [value])[0]
    if isinstance(stated, bool) and value in (0, 1):
        return bool(value)
    if isinstance(stated, str) != isinstance(value, str) or isinstance(stated, bool):
        raise GengapError(
            f"parameter {name!r} takes {kind_of(stated)} such as {stated!r}, but its stock value "
            f"is {value!r}: correct its values, or state `nominal`"
        )
    return value


def same_point(first: Mapping[str, Any], second: Mapping[str, Any]) -> bool:
    return all(
        value == second[name]
        if isinstance(value, str)
        else math.isclose(value, second[name], abs_tol=1e-15)
        for name, value in first.items()
    )


def _typed(point: Mapping[str, Any], whole: Collection[str]) -> Point:
    for name in whole:
        if isinstance(point[name], str) or point[name] % 1:
            raise GengapError(f"{name} takes whole numbers, not {point[name]}")
    return {name: int(value) if name in whole else value for name, value in point.items()}


def _design(
    definition: FamilyDefinition, nominal: Point, whole: Collection[str]
) -> tuple[list[Point], list[float], list[str]]:
    """The instances, the weight that their file states or that repeated draws add up to, and their
    sides of the split, if their file has one."""
    parameters, design = definition.parameters, definition.instances
    if size := design.sample or design.sobol:
        axes = {name: _axis(definition, name, name in whole, []) for name in parameters}
        drawn = (designs.sample if design.sample else designs.sobol)(axes, size, design.seed)
        counts = Counter(tuple(point.items()) for point in drawn)
        return [dict(point) for point in counts], list(map(float, counts.values())), []
    rows, weights, sides = _listed(definition, nominal) if design.csv else ([{}], [1.0], [])
    values = {
        name: designs.levels(name, parameter, name in whole)
        for name, parameter in parameters.items()
        if name not in rows[0]
    }
    if design.one_at_a_time:
        points = designs.one_at_a_time(nominal, values)
        repeats = [i for i, point in enumerate(points) if same_point(point, nominal)][1:]
        points = [point for i, point in enumerate(points) if i not in repeats]
        return points, [1.0] * len(points), []
    points = designs.grid(rows, values)
    copies = range(len(points) // len(rows))
    return points, [x for x in weights for _ in copies], [x for x in sides for _ in copies]


def _listed(
    definition: FamilyDefinition, nominal: Point
) -> tuple[list[Point], list[float], list[str]]:
    from gengap.ingest.points import read_points  # This imports pandas, which dry runs avoid.

    file = definition.instances
    rows, weights, sides = read_points(
        str(file.csv), nominal, decimal=file.decimal, sheet=file.sheet
    )
    if definition.weights == "column" and weights is None:
        raise GengapError(f"{file.csv} has no column `weight`")
    lines: dict[tuple[Level, ...], int] = {}
    for line, row in rows.items():
        for name, value in row.items():
            known = definition.parameters[name].values
            if isinstance(value, str) and known and value not in (*known, nominal[name]):
                raise GengapError(
                    f"{file.csv}, line {line}: {unknown(name, value, map(str, known))}"
                )
        if (first := lines.setdefault(tuple(row.values()), line)) != line:
            raise GengapError(
                f"{file.csv} lists {row} twice, on lines {first} and {line}: "
                "keep one row, with the summed weight"
            )
    overruled = definition.weights in ("uniform", "normal")
    weights = [1.0] * len(rows) if overruled or weights is None else weights
    return list(rows.values()), weights, sides


def _axis(definition: FamilyDefinition, name: str, whole: bool, points: list[Point]) -> Axis:
    parameter, design = definition.parameters[name], definition.instances
    if whole and any(end % 1 for end in parameter.range or ()):
        raise GengapError(f"{name} takes whole numbers, so its range cannot be {parameter.range}")
    stated = parameter.model_dump(include={"range", "log", "label", "unit", "relative"})
    is_scale = definition.dm_control in builtin.TASKS and parameter.target(name).argument == "scale"
    if is_scale and not (parameter.label or parameter.unit):
        stock = builtin.scale_axis(str(definition.dm_control))
        stated |= stock.model_dump(include={"label", "unit", "relative", "stock"})
    if design.csv:
        listed: list[Any] = list(dict.fromkeys(point[name] for point in points))
        if parameter.log and any(isinstance(x, str) or x <= 0 for x in listed):
            raise GengapError(f"{design.csv}: {name} has `log`, which needs values above 0")
        stated["values"] = () if parameter.range else listed
    elif not parameter.range:
        if not parameter.values:
            raise GengapError(f"parameter {name!r} needs values or a range")
        values = designs.levels(name, parameter, whole)
        stated["values"] = [_typed({name: x}, [name] * whole)[name] for x in values]
    return Axis(whole=whole, **stated)


def _weights(
    definition: FamilyDefinition,
    axes: Mapping[str, Axis],
    points: list[Point],
    weights: list[float],
    nominal: Point,
) -> list[float]:
    """Normal weights fall with the distance from nominal, in which categories play no part."""
    for name, axis in axes.items():
        if definition.weights == "normal" and not axis.categorical:
            if axis.log and float(nominal[name]) <= 0:
                raise GengapError(f"{name}: normal weights with `log` need a nominal above 0")
            places = [axis.coordinate(point[name]) for point in points]
            std = definition.parameters[name].std or (max(places) - min(places)) / 4 or math.inf
            centre = axis.coordinate(nominal[name])
            density = [math.exp(-0.5 * ((place - centre) / std) ** 2) for place in places]
            weights = [a * b for a, b in zip(weights, density, strict=True)]
    return weights
