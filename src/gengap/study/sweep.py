"""`sweep`: one agent of the study file becomes an agent for each combination of values.

With `select`, the analysis later joins these members, and their snapshots, into one agent again.
"""

import itertools
import math
import re
from typing import Any

from gengap.errors import GengapError, unknown
from gengap.spec.fields import fingerprint, listed, with_numbers
from gengap.spec.run import MAX_RUNS

MAX_SWEPT = 1000
"""The most agents that a study's sweeps may give. Tables compare every pair of them."""
_LONGEST_NAME, _LONGEST_VALUES = 64, 100
_PLACEHOLDER = re.compile(r"\{(\w+)(?::([^{}]*))?\}")


def expand_sweeps(study: dict[str, Any]) -> dict[str, Any]:
    """The study as if each swept agent had been written out. Nothing is validated yet."""
    stated = study.get("agents")
    if not isinstance(stated, dict):
        return study
    sweeps = {
        name: _values(name, agent) if "sweep" in agent else {}
        for name, agent in stated.items()
        if isinstance(agent, dict) and agent.keys() & {"sweep", "select"}
    }
    if not sweeps:
        return study
    _check_size(study, sweeps)
    agents: dict[Any, Any] = {}
    members: dict[str, list[str]] = {}
    for name, agent in stated.items():
        if name not in sweeps:
            agents[name] = agent
            continue
        if not sweeps[name]:
            agents[name] = _unswept(str(name), agent)
            continue
        for values in itertools.product(*sweeps[name].values()):
            chosen = dict(zip(sweeps[name], values, strict=True))
            member = _name(str(name), chosen)
            if member in agents or member in stated:
                raise GengapError(f"agents.{name}.sweep: two agents would be named {member!r}")
            agents[member] = _member(str(name), agent, chosen)
            members.setdefault(str(name), []).append(member)
    apart = {
        name: own for name, own in members.items() if not agents[own[0]]["member_of"]["select"]
    }
    rest = {"analysis": _with_members(study["analysis"], apart)} if "analysis" in study else {}
    return study | rest | {"agents": agents}


def _sweep(name: str, agent: dict[str, Any]) -> dict[str, Any]:
    """The fields of a `Sweep`. A label that names a swept value does not fit all members."""
    if not isinstance(select := agent.get("select", False), bool):
        raise GengapError(f"agents.{name}.select: expected true or false, not {select!r}")
    look = {key: x for key in ("label", "color") if (x := agent.get(key))}
    plain = {key: x for key, x in look.items() if not _PLACEHOLDER.search(str(x))}
    return plain | {"name": name, "select": select}


def _unswept(name: str, agent: dict[str, Any]) -> dict[str, Any]:
    """Without a sweep, `select` chooses among the agent's snapshots."""
    sweep, plain = _sweep(name, agent), {key: x for key, x in agent.items() if key != "select"}
    if sweep["select"] and not agent.get("snapshots"):
        raise GengapError(
            f"agents.{name}.select has nothing to choose from: add sweep or snapshots"
        )
    return plain | {"member_of": sweep} if sweep["select"] else plain


def _values(name: str, agent: dict[str, Any]) -> dict[str, list[Any]]:
    sweep = agent["sweep"]
    if not isinstance(sweep, dict) or not sweep:
        raise GengapError(
            f"agents.{name}.sweep: expected names with lists of values, as in {{lr: [1e-3, 3e-4]}}"
        )
    if "controller" in agent:
        raise GengapError(f"agents.{name}.sweep: a controller has no settings to sweep")
    values = {str(key): with_numbers(listed(each)) for key, each in sweep.items()}
    if empty := [key for key in values if not values[key]]:
        raise GengapError(f"agents.{name}.sweep.{empty[0]} has no values")
    return values


def _check_size(study: dict[str, Any], sweeps: dict[str, dict[str, list[Any]]]) -> None:
    """Refuse sweeps that are too large, from their lengths alone and so without delay."""
    agents = runs = 0
    for name, sweep in sweeps.items():
        size = math.prod(map(len, sweep.values()))
        tasks = study["agents"][name].get("tasks") or study.get("tasks")
        agents += size
        runs += size * len(listed(tasks)) * len(listed(study.get("seeds")))
        if runs > MAX_RUNS:
            raise GengapError(
                f"agents.{name}.sweep brings the study to {runs:,} runs or more, and the limit is "
                f"{MAX_RUNS:,}: use fewer values"
            )
        if agents > MAX_SWEPT:
            raise GengapError(
                f"agents.{name}.sweep brings the study to {agents:,} swept agents, and the limit "
                f"is {MAX_SWEPT:,}: use fewer values"
            )


def _member(name: str, agent: dict[str, Any], chosen: dict[str, Any]) -> dict[str, Any]:
    """A swept value replaces one that the agent states, as it may through a YAML anchor."""
    member = {key: value for key, value in agent.items() if key not in ("sweep", "select")}
    member["member_of"] = _sweep(name, agent)
    place = "options" if agent.keys() & {"trainer", "policy"} else "hyperparameters"
    if isinstance(stated := agent.get(place) or {}, dict):
        member[place] = stated | chosen
    if isinstance(own := agent.get("rllib"), dict):
        member["rllib"] = {key: value for key, value in own.items() if key not in chosen}
    return member | {"label": _label(name, str(agent.get("label") or name), chosen)}


def _name(agent: str, chosen: dict[str, Any]) -> str:
    """A name follows from its own values, so adding or reordering others renames no agent."""
    name = "-".join([agent, *(f"{key}-{_text(chosen[key])}" for key in sorted(chosen))])
    safe = re.sub(r"[^\w.+-]+", "_", name)
    if safe == name and len(name) <= _LONGEST_NAME:
        return name
    return f"{safe[: _LONGEST_NAME - 9]}-{fingerprint(name)[:8]}"


def _label(name: str, template: str, chosen: dict[str, Any]) -> str:
    """Values that the template leaves out are added to it, so no two labels are alike."""

    def fill(match: re.Match[str]) -> str:
        key, spec = match.groups()
        if key not in chosen:
            raise unknown(f"swept name in agents.{name}.label:", key, chosen)
        try:
            return format(chosen[key], spec) if spec else _text(chosen[key])
        except (TypeError, ValueError):
            raise GengapError(
                f"agents.{name}.label: {chosen[key]!r} cannot be written as {match[0]}"
            ) from None

    label, shown = _PLACEHOLDER.sub(fill, template), dict(_PLACEHOLDER.findall(template))
    rest = ", ".join(f"{key} {_text(value)}" for key, value in chosen.items() if key not in shown)
    if len(rest) > _LONGEST_VALUES:
        rest = f"{rest[: _LONGEST_VALUES - 10]}… {fingerprint(rest)[:8]}"
    return f"{label} ({rest})" if rest else label


def _text(value: Any) -> str:
    """A value as text, however a number was spelled: `1e3` and `1000` both give 1000."""
    if isinstance(value, bool) or value is None:
        return str(value).lower()
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    if isinstance(value, list) and value and not any(isinstance(x, list | str) for x in value):
        return "x".join(map(_text, value))
    if isinstance(value, dict):
        return ", ".join(f"{key}={_text(value[key])}" for key in sorted(value, key=str))
    return str(value)


def _with_members(section: Any, members: dict[str, list[str]]) -> Any:
    """Wherever a section names agents, a swept one stands for all its members."""
    if isinstance(section, list | tuple):
        return [_with_members(each, members) for each in section]
    if not isinstance(section, dict):
        return section
    section = {key: _with_members(value, members) for key, value in section.items()}
    if section.get("agents"):
        named = listed(section["agents"])
        section["agents"] = [each for name in named for each in members.get(str(name), [name])]
    if choices := members.get(str(section.get("baseline"))):
        if len(choices) > 1:
            raise GengapError(
                f"the baseline {section['baseline']!r} is a sweep: name one of its agents, such "
                f"as {choices[0]!r}"
            )
        section["baseline"] = choices[0]
    return section
