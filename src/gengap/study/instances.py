"""From a family's definition to its instances and their weights."""

import itertools
import math
import random
from collections import Counter
from collections.abc import Callable, Collection

from gengap.errors import GengapError, unknown
from gengap.model import builtin
from gengap.model.axis import Axis
from gengap.model.family import Family
from gengap.study.definition import FamilyDefinition, Parameter, check_size

Point = dict[str, int | float]


def spell_out(
    definition: FamilyDefinition,
    stock_value: Callable[[str], float],
    whole: Collection[str] = (),
) -> Family:
    """Number the instances from 1. A nominal point that is not among them joins with weight 0."""
    parameters = definition.parameters
    whole = [name for name, parameter in parameters.items() if parameter.whole or name in whole]
    nominal = {name: _nominal(name, each, stock_value) for name, each in parameters.items()}
    if definition.instances.sample:
        draws = Counter(tuple(point.items()) for point in _sample(definition, whole))
        points, stated = [dict(draw) for draw in draws], list(map(float, draws.values()))
    else:
        points, stated = _grid(definition)
    points = [_typed(point, whole) for point in points]
    axes = {name: _axis(definition, name, name in whole, points) for name in parameters}
    weights = _weights(definition, points, stated, nominal)

    found = (i for i, point in enumerate(points) if _same(point, nominal))
    if (position := next(found, len(points))) == len(points):
        points.append(_typed(nominal, whole))
        weights.append(0.0)
    return Family(
        world=definition.world(),
        points=dict(enumerate(points, 1)),
        weights=dict(enumerate(weights, 1)),
        nominal=position + 1,
        axes=axes,
    )


def _axis(definition: FamilyDefinition, name: str, whole: bool, points: list[Point]) -> Axis:
    parameter = definition.parameters[name]
    if whole and any(end % 1 for end in parameter.range or ()):
        raise GengapError(f"{name} takes whole numbers, so its range cannot be {parameter.range}")
    stated = parameter.model_dump(include={"range", "log", "label", "unit", "relative"})
    is_scale = definition.dm_control in builtin.TASKS and parameter.target(name).argument == "scale"
    if is_scale and not (parameter.label or parameter.unit):
        stock = builtin.scale_axis(str(definition.dm_control))
        stated |= stock.model_dump(include={"label", "unit", "relative", "stock"})
    if not parameter.range:
        listed = [point[name] for point in points]
        sampled = definition.instances.sample
        stated["values"] = _levels(name, parameter) if sampled else list(dict.fromkeys(listed))
    return Axis(whole=whole, **stated)


def _nominal(name: str, parameter: Parameter, stock_value: Callable[[str], float]) -> float:
    if parameter.nominal is not None:
        return parameter.nominal
    return 1.0 if parameter.relative else stock_value(name)


def _same(first: Point, second: Point) -> bool:
    return all(math.isclose(first[name], second[name], abs_tol=1e-15) for name in first)


def _typed(point: Point, whole: Collection[str]) -> Point:
    for name in whole:
        if point[name] % 1:
            raise GengapError(f"{name} takes whole numbers, not {point[name]}")
    return {name: int(value) if name in whole else value for name, value in point.items()}


def _levels(name: str, parameter: Parameter) -> list[float]:
    if parameter.values:
        # One type for all, so that `[0.5, 1]` hands the simulator no integer.
        mixed = any(isinstance(value, float) for value in parameter.values)
        return [float(value) if mixed else value for value in parameter.values]
    if not (parameter.range and parameter.points) or len(set(parameter.range)) == 1:
        raise GengapError(f"parameter {name!r} needs values, or range: [low, high] with points")
    (low, high), gaps = parameter.range, parameter.points - 1
    if parameter.log:
        return [float(f"{low * (high / low) ** (i / gaps):.12g}") for i in range(gaps + 1)]
    return [float(f"{(low * (gaps - i) + high * i) / gaps:.12g}") for i in range(gaps + 1)]


def _grid(definition: FamilyDefinition) -> tuple[list[Point], list[float]]:
    """The rows of the file, if there is one, crossed with the parameters that it lacks."""
    parameters = definition.parameters
    rows, weights = _read_rows(definition) if definition.instances.csv else ([{}], [1.0])
    levels = {name: _levels(name, each) for name, each in parameters.items() if name not in rows[0]}
    check_size([len(rows), *map(len, levels.values())])
    crossed = [dict(zip(levels, xs, strict=True)) for xs in itertools.product(*levels.values())]
    points = [row | rest for row in rows for rest in crossed]
    ordered = [{name: point[name] for name in parameters} for point in points]
    return ordered, [weight for weight in weights for _ in crossed]


def _read_rows(definition: FamilyDefinition) -> tuple[list[Point], list[float]]:
    from gengap.ingest.tabular import numbers, read_table  # pandas, which most dry runs do without

    path = str(definition.instances.csv)
    table = read_table(path)
    check_size([len(table)])
    known = [*definition.parameters, "weight", "instance", "name", "note"]
    if stray := [column for column in table.columns if column not in known]:
        raise GengapError(f"{path}: {unknown('column', stray[0], known)}")
    names = [name for name in definition.parameters if name in table.columns]
    if not names or table.empty:
        raise GengapError(f"{path} has no values for any of: {', '.join(definition.parameters)}")
    if definition.weights == "column" and "weight" not in table.columns:
        raise GengapError(f"{path} has no column `weight`")
    columns = [numbers(table, name).astype(float).tolist() for name in names]
    rows: list[Point] = [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]
    seen = set()
    for row in rows:
        if (key := tuple(row.values())) in seen:
            raise GengapError(f"{path} lists {row} twice: keep one row, with the summed weight")
        seen.add(key)
    weights = numbers(table, "weight").tolist() if "weight" in table.columns else [1.0] * len(rows)
    if min(weights) < 0:
        raise GengapError(f"{path} has the negative weight {min(weights)}")
    return rows, weights


def _sample(definition: FamilyDefinition, whole: Collection[str]) -> list[Point]:
    """Independent uniform draws. A larger sample with the same seed starts with the smaller."""
    # `random()` is the one stream that Python promises to keep from version to version.
    rng = random.Random(definition.instances.seed)

    def draw(name: str, parameter: Parameter) -> float:
        if parameter.values:
            levels = _levels(name, parameter)
            return levels[int(rng.random() * len(levels))]
        if not parameter.range:
            raise GengapError(f"parameter {name!r} needs values or a range")
        axis = Axis(range=parameter.range, whole=name in whole, log=parameter.log)
        return float(axis.quantile(rng.random()))

    return [
        {name: draw(name, parameter) for name, parameter in definition.parameters.items()}
        for _ in range(definition.instances.sample or 0)
    ]


def _weights(
    definition: FamilyDefinition, points: list[Point], stated: list[float], nominal: Point
) -> list[float]:
    overruled = definition.instances.csv and definition.weights in ("uniform", "normal")
    weights = [1.0] * len(points) if overruled else stated
    if definition.weights == "normal":
        for name, parameter in definition.parameters.items():
            values = [point[name] for point in points]
            std = parameter.std or (max(values) - min(values)) / 4 or math.inf
            density = [math.exp(-0.5 * ((value - nominal[name]) / std) ** 2) for value in values]
            weights = [a * b for a, b in zip(weights, density, strict=True)]
    if not (total := math.fsum(weights)):
        raise GengapError("every instance has weight 0")
    return [weight / total for weight in weights]
