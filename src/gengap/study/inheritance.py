"""`start_from`: an agent takes the keys that it does not state from the agent it starts from."""

from typing import Any

from gengap.errors import GengapError, unknown
from gengap.spec import rllib_settings
from gengap.spec.algorithms import ALGORITHMS

_ITS_OWN = {"label", "color", "snapshots", "keep_replay", "expected_return", "member_of"}
"""The keys that are never inherited."""
_OF_A_PROTOCOL = {"ranges", "adaptive", "sources", "choose_by"}
_OF_AN_ALGORITHM = {"algorithm", "engine", "hyperparameters", "rllib", "checkpoint_seconds"}
_WARM = {"learning_starts": 256, "exploration_fraction": 0}
"""A learner that can act already needs no long opening of random actions, so these replace what it
would inherit."""


def inherit(study: dict[str, Any], stated: Any) -> dict[str, Any]:
    """The study as if the inherited keys had been written out. Nothing is validated yet.

    The study's sweeps are expanded, and `stated` has its agents as they were before that.
    """
    if not isinstance(agents := study.get("agents"), dict):
        return study
    by_name, stated = ({str(name): x for name, x in each.items()} for each in (agents, stated))

    def resolved(*line: str) -> Any:
        """`line` ends in the agent's name, after those of the agents that start from it."""
        agent = by_name[name := line[-1]]
        if (parent := _parent_of(agent)) is None:
            return agent
        if parent in line:
            circle = " starts from ".join([*line[line.index(parent) :], parent])
            raise GengapError(f"agents.{name}.start_from goes round in a circle: {circle}")
        try:
            _check_parent(parent, by_name, stated)
        except GengapError as error:
            raise GengapError(f"agents.{name}.start_from: {error}") from None
        return _heir(agent, resolved(*line, parent), swept=name not in stated)

    return study | {"agents": {name: resolved(str(name)) for name in agents}}


def _parent_of(agent: Any) -> str | None:
    if not isinstance(agent, dict) or agent.keys() & {"policy", "controller"}:
        return None
    start = agent.get("start_from")
    name = start.get("agent") if isinstance(start, dict) else start
    return str(name) if isinstance(name, str | int | float) else None


def _check_parent(name: str, agents: dict[str, Any], stated: dict[str, Any]) -> None:
    keys = _keys(stated.get(name, agents.get(name)))
    if keys.get("select") or _mapping(keys, "member_of").get("select"):
        raise GengapError(
            f"{name} has `select`, whose choice is made only after all training: state the "
            "settings to start from as an agent of their own"
        )
    if "sweep" in keys:
        members = [each for each in agents if each.startswith(f"{name}-") and each not in stated]
        raise GengapError(f"{name} is a sweep: name one of its agents, such as {members[0]!r}")
    if name not in agents:
        raise unknown("agent", name, agents)
    if keys.keys() & {"policy", "controller"}:
        raise GengapError(f"this study does not train {name}, so it has no learner to go on with")


def _keys(agent: Any) -> dict[str, Any]:
    return agent if isinstance(agent, dict) else {}


def _heir(agent: dict[str, Any], parent: Any, swept: bool) -> dict[str, Any]:
    inherited = {key: value for key, value in _keys(parent).items() if key not in _ITS_OWN}
    dropped = set()
    if agent.get("train_on", inherited.get("train_on")) != inherited.get("train_on"):
        dropped |= _OF_A_PROTOCOL
    if agent.get("trainer", inherited.get("trainer")) != inherited.get("trainer"):
        dropped |= {"options", *_OF_AN_ALGORITHM}
    if "algorithm" in agent:
        dropped |= {"trainer", "options"}
    inherited = {key: value for key, value in inherited.items() if key not in dropped}
    heir = inherited | agent
    if heir.get("trainer") and swept and "trainer" not in agent:
        # The sweep could not know that its values are a trainer's options.
        agent = {"options": _mapping(agent, "options") | heir.pop("hyperparameters")}
    if heir.get("trainer"):
        return heir | {"options": _mapping(inherited, "options") | _mapping(agent, "options")}
    if (algorithm := str(heir.get("algorithm")).strip().lower()) not in ALGORITHMS:
        return heir
    settings, own = _settings(inherited), _settings(agent)
    known = ALGORITHMS[algorithm].hyperparameters.model_fields
    warm = {key: value for key, value in _WARM.items() if key in known}
    for key in ("epsilon", "exploration_fraction"):  # These are two ways to state one schedule.
        settings.pop(key, None)
    if "epsilon" in own:
        warm.pop("exploration_fraction", None)
    for layer in (warm, own):
        settings = rllib_settings.overridden(algorithm, settings, layer)
    return heir | {"hyperparameters": settings, "rllib": {}}


def _settings(agent: dict[str, Any]) -> dict[str, Any]:
    return _mapping(agent, "hyperparameters") | _mapping(agent, "rllib")


def _mapping(agent: dict[str, Any], key: str) -> dict[str, Any]:
    if not isinstance(value := agent.get(key) or {}, dict):
        raise GengapError(f"{key} must be names with values, not {value!r:.60}")
    return value
