"""The policy that an evaluation names."""

from gengap.errors import GengapError, unknown
from gengap.model.agent import PolicySource
from gengap.model.world import WorldSpec
from gengap.policies import outside
from gengap.policies.file import OnnxPolicy
from gengap.simulators.base import Controller, Policy, World


def controller_for(source: PolicySource, world: World) -> Controller:
    """What gives the policy for each instance. Only a world's own controllers look at which."""
    if source.policy:
        policy = outside.load(source.policy, source.normalization, source.options)
        check_repeat(policy, world.spec)
        return lambda world, point: policy
    if source.controller not in world.controllers:
        raise unknown("controller", source.controller, world.controllers)
    return world.controllers[str(source.controller)]


def check_repeat(policy: Policy, spec: WorldSpec) -> None:
    """A policy plays at another rate than it was trained at only if the user says so."""
    trained = isinstance(policy, OnnxPolicy) and policy.metadata.get("action_repeat")
    if trained and spec.action_repeat is None and int(trained) != spec.repeat:
        raise GengapError(
            f"the policy was trained with action_repeat {trained}, and this task's is "
            f"{spec.repeat}: state action_repeat (--action-repeat)"
        )
