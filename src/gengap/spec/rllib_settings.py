"""RLlib's own settings, which may stand among an agent's hyperparameters.

A setting is RLlib's name for a common hyperparameter, or one that the engine passes on, or refused.
"""

from typing import Any, TypeVar

from pydantic import ValidationError

from gengap.errors import GengapError, unknown
from gengap.spec.algorithms import ALGORITHMS, DQN, Hyperparameters
from gengap.spec.fields import Section

S = TypeVar("S", bound=Section)


# RLlib's name, and the common ones that it can mean: the first that the algorithm has.
ALIASES = {
    "lr": ("learning_rate",),
    "fcnet_hiddens": ("hidden",),
    "fcnet_activation": ("activation",),
    "observation_filter": ("normalize_observations",),
    "train_batch_size": ("rollout_steps", "batch_size"),
    "train_batch_size_per_learner": ("rollout_steps", "batch_size"),
    "minibatch_size": ("batch_size",),
    "num_epochs": ("epochs",),
    "lambda_": ("gae_lambda",),
    "clip_param": ("clip",),
    "entropy_coeff": ("entropy_weight",),
    "vf_loss_coeff": ("value_weight",),
    "grad_clip": ("max_grad_norm",),
    "capacity": ("buffer_size",),
    "num_steps_sampled_before_learning_starts": ("learning_starts",),
    "initial_alpha": ("initial_temperature",),
}

_STATE_INSTEAD = {
    "num_env_runners": "the agent's `threads`",
    "num_envs_per_env_runner": "`envs`, the number over all env runners",
    "num_gpus_per_learner": "the agent's `gpu`",
    "seed": "the study's `seeds`",
    "training_intensity": "`updates_per_step`, which is training_intensity / batch_size",
    "lr_schedule": "`lr: [[step, value], ...]`",
    "entropy_coeff_schedule": "`entropy_coeff: [[step, value], ...]`",
    "hiddens": "`hidden`",
    "q_model_config": "`hidden` and `activation`",
    "policy_model_config": "`hidden` and `activation`",
}
WITHOUT_EFFECT = frozenset(_STATE_INSTEAD) | frozenset(
    """adam_epsilon batch_mode before_learn_on_batch burn_in_len
    categorical_distribution_temperature clip_actions clip_rewards dueling evaluation_interval
    explore free_log_std head_fcnet_hiddens noisy normalize_actions num_atoms num_learners
    optimization shuffle_batch_per_epoch sigma0 store_buffer_in_checkpoints torch_compile_learner
    use_critic use_gae use_lstm v_max v_min vf_share_layers""".split()  # noqa: SIM905
)

# Settings that, once all are stated, leave a common hyperparameter with nothing to decide.
_REPLACES: dict[str, list[tuple[str, ...]]] = {
    "learning_rate": [("lr",), ("actor_lr", "critic_lr", "alpha_lr")],
    "entropy_weight": [("entropy_coeff",)],
    "exploration_noise": [("exploration_config",)],
    "final_epsilon": [("epsilon",)],
    "exploration_fraction": [("epsilon",)],
}


def split(algorithm: str, given: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Sort `given` into common hyperparameters and checked settings of RLlib's own."""
    kind, own_kind = ALGORITHMS[algorithm].hyperparameters, ALGORITHMS[algorithm].rllib_settings
    aliases = _aliases(algorithm)
    common: dict[str, Any] = {}
    own: dict[str, Any] = {}
    spelled: dict[str, str] = {}
    for name, value in _flattened(given):
        scheduled = name in own_kind.model_fields and isinstance(value, list | tuple)
        meaning = name if scheduled else aliases.get(name, name)
        if meaning in spelled:
            raise GengapError(f"{spelled[meaning]} and {name} are the same setting: give only one")
        spelled[meaning] = name
        if meaning in kind.model_fields:
            common[meaning] = _common_value(name, value)
        elif meaning in own_kind.model_fields:
            own[meaning] = value
        elif name in WITHOUT_EFFECT:
            advice = f": state {_STATE_INSTEAD[name]}" if name in _STATE_INSTEAD else ""
            raise GengapError(f"RLlib's setting {name!r} would have no effect in gengap{advice}")
        else:
            valid = {*kind.model_fields, *own_kind.model_fields, *aliases}
            raise unknown(f"{algorithm} hyperparameter", name, valid)
    if "lr" in own:
        common.setdefault("anneal_learning_rate", False)
    if own.get("target_network_update_freq") and issubclass(kind, DQN):
        common.setdefault("tau", 1.0)  # RLlib's DQN copies the whole network at that interval
    own = _checked(own_kind, own, spelled).model_dump(mode="json", exclude_unset=True)
    _refuse_idle(_checked(kind, common, spelled), own, own_kind)
    return common, own


def overridden(algorithm: str, given: dict[str, Any], newer: dict[str, Any]) -> dict[str, Any]:
    """`given` with the `newer` settings in their place, under whichever name each is stated."""
    aliases = _aliases(algorithm)
    replaced = {aliases.get(name, name) for name, _ in _flattened(newer)}
    kept = {name: x for name, x in _flattened(given) if aliases.get(name, name) not in replaced}
    return kept | newer


def _aliases(algorithm: str) -> dict[str, str]:
    fields = ALGORITHMS[algorithm].hyperparameters.model_fields
    found = {name: [each for each in ALIASES[name] if each in fields] for name in ALIASES}
    if "rollout_steps" not in fields:  # only a rollout is cut into minibatches
        del found["minibatch_size"]
    return {name: meanings[0] for name, meanings in found.items() if meanings}


def _flattened(given: dict[str, Any]) -> list[tuple[str, Any]]:
    """List the settings, with common hyperparameters lifted out of RLlib's nested sections."""
    items: list[tuple[str, Any]] = []
    for name, value in given.items():
        if name in ("model", "model_config") and isinstance(value, dict):
            items += value.items()
        elif name == "replay_buffer_config" and isinstance(value, dict) and "capacity" in value:
            rest = dict(value)
            items += [("capacity", rest.pop("capacity")), (name, rest)]
        else:
            items.append((name, value))
    return items


def _common_value(name: str, value: Any) -> Any:
    if name == "observation_filter":
        if value not in ("MeanStdFilter", "NoFilter"):
            raise unknown(name, value, ["MeanStdFilter", "NoFilter"])
        return value == "MeanStdFilter"
    return None if name == "target_entropy" and value == "auto" else value


def _checked(kind: type[S], values: dict[str, Any], spelled: dict[str, str]) -> S:
    """An error names the setting as the user spelled it."""
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        parts = [spelled.get(part, part) for part in first["loc"] if isinstance(part, str)]
        message = first["msg"].removeprefix("Value error, ")
        raise GengapError(f"{'.'.join(parts)}: {message}" if parts else message) from None


def _refuse_idle(common: Hyperparameters, own: dict[str, Any], own_kind: type[Section]) -> None:
    """Refuse what another setting would override or leave switched off."""
    if common.compile:
        raise GengapError("compile needs engine: native")
    if "lr" in own and common.anneal_learning_rate:
        raise GengapError("anneal_learning_rate has no effect beside a schedule for lr")
    for name, field in type(common).model_fields.items():
        for group in _REPLACES.get(name, ()):
            rivals = [each for each in group if each in own_kind.model_fields]
            if rivals and own.keys() >= set(rivals) and getattr(common, name) != field.default:
                raise GengapError(f"{name} has no effect beside {' and '.join(rivals)}")
    rates = {"actor_lr", "critic_lr", "alpha_lr"} & own_kind.model_fields.keys()
    buffer = own.get("replay_buffer_config", {})
    prioritized = buffer.get("type") == "PrioritizedEpisodeReplayBuffer"
    needs = {
        "lr": (not rates or not own.keys() >= rates, "a network without a rate of its own"),
        "kl_coeff": (own.get("use_kl_loss", True), "use_kl_loss"),
        "kl_target": (own.get("use_kl_loss", True), "use_kl_loss"),
        "huber_threshold": (own.get("use_huber"), "use_huber"),
        "grad_clip_by": (own.get("grad_clip") or getattr(common, "max_grad_norm", 0), "grad_clip"),
        "alpha": (prioritized, "type: PrioritizedEpisodeReplayBuffer"),
        "beta": (prioritized, "type: PrioritizedEpisodeReplayBuffer"),
    }
    for name, (met, need) in needs.items():
        if name in own | buffer and not met:
            raise GengapError(f"{name} has no effect without {need}")
