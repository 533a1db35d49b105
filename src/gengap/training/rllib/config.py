"""From a training to RLlib's config: where each common hyperparameter goes."""

import math
from typing import Any

import numpy as np
from gymnasium import spaces
from ray.rllib.algorithms import AlgorithmConfig
from ray.rllib.algorithms.dqn import DQNConfig
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.algorithms.sac import SACConfig
from ray.rllib.core.rl_module.rl_module import RLModuleSpec

from gengap.model.agent import Learner
from gengap.model.job import Training
from gengap.model.rllib_settings import OrnsteinUhlenbeck, ReplayBuffer
from gengap.simulators.base import World
from gengap.training.engine import Machine
from gengap.training.rllib import algorithms, ddpg, learners, modules
from gengap.training.rllib.runner import BatchedEnvRunner

_PARTS: dict[str, tuple[type, type, type, type]] = {
    "ppo": (PPOConfig, algorithms.PPO, modules.PPOModule, learners.PPOLearner),
    "sac": (SACConfig, algorithms.SAC, modules.SACModule, learners.SACLearner),
    "dqn": (DQNConfig, algorithms.DQN, modules.DQNModule, learners.DQNLearner),
    "ddpg": (ddpg.DDPGConfig, algorithms.DDPG, ddpg.DDPGModule, learners.DDPGLearner),
    "td3": (ddpg.DDPGConfig, algorithms.DDPG, ddpg.DDPGModule, learners.DDPGLearner),
}


def build_config(training: Training, world: World, machine: Machine) -> AlgorithmConfig:
    learner = training.learner
    config_class, algorithm, module, learner_class = _PARTS[learner.algorithm]
    slots = _slots_per_runner(learner.hyperparameters.envs, world, machine.threads)
    remote_runners = len(slots) if len(slots) > 1 else 0
    settings = resolved_settings(learner, world.action_space)
    # RLlib would want a fragment as long as n_step, which flat replay does not need.
    fragment = settings.pop("rollout_fragment_length", None)
    config = (
        config_class(algo_class=algorithm)
        .environment(
            env_config={"training": training, "slots": slots, "fragment": fragment},
            observation_space=world.observation_space,
            action_space=world.action_space,
        )
        .env_runners(
            env_runner_cls=BatchedEnvRunner,
            num_env_runners=remote_runners,
            create_local_env_runner=False,
            merge_env_runner_states=False,
            broadcast_env_runner_states=False,
        )
        .learners(learner_class=learner_class, learner_config_dict={"device": machine.device})
        .rl_module(
            rl_module_spec=RLModuleSpec(module_class=module),
            model_config={"hyperparameters": learner.hyperparameters},
        )
        .training(**settings)
        .fault_tolerance(restart_failed_env_runners=False)
        .reporting(min_time_s_per_iteration=None, min_sample_timesteps_per_iteration=0)
        .debugging(log_level="ERROR", log_sys_usage=False)
    )
    config._is_online = remote_runners > 0
    config._dont_auto_sync_env_runner_states = True
    return config


def _slots_per_runner(envs: int, world: World, threads: int) -> list[int]:
    shares = np.array_split(range(envs), min(threads, envs))
    return [min(len(share), world.max_slots or envs) for share in shares]


def resolved_settings(learner: Learner, action_space: spaces.Space) -> dict[str, Any]:
    """By RLlib's names. What the study leaves unsaid is as on the native engine."""
    common: Any = learner.hyperparameters
    own = dict(learner.rllib)

    def rate(name: str) -> Any:
        value = own.pop(name, learner.rllib.get("lr", common.learning_rate))
        return [[0, value], [learner.steps, 0.0]] if common.anneal_learning_rate else value

    if learner.algorithm == "ppo":
        settings = _ppo(common, own) | {"lr": rate("lr")}
    elif learner.algorithm == "dqn":
        settings = _off_policy(common, own) | _dqn(common, learner.steps) | {"lr": rate("lr")}
    else:
        settings = _off_policy(common, own) | {
            name: rate(name) for name in ("actor_lr", "critic_lr")
        }
        if learner.algorithm == "sac":
            settings |= _sac(common, action_space) | {"alpha_lr": rate("alpha_lr")}
        else:
            settings |= _ddpg(common, own)
        own.pop("lr", None)
    return {"gamma": common.gamma, "grad_clip_by": "global_norm"} | settings | own


def _ppo(common: Any, own: dict[str, Any]) -> dict[str, Any]:
    return {
        "train_batch_size_per_learner": common.rollout_steps,
        "minibatch_size": common.batch_size,
        "num_epochs": common.epochs,
        "clip_param": common.clip,
        "lambda_": common.gae_lambda,
        "entropy_coeff": common.entropy_weight,
        "vf_loss_coeff": common.value_weight,
        "grad_clip": common.max_grad_norm,
        "vf_clip_param": math.inf,
        "use_kl_loss": "kl_coeff" in own or "kl_target" in own,
    }


def _off_policy(common: Any, own: dict[str, Any]) -> dict[str, Any]:
    buffer = ReplayBuffer.model_validate(own.pop("replay_buffer_config", {}))
    return {
        "train_batch_size_per_learner": common.batch_size,
        "num_steps_sampled_before_learning_starts": common.learning_starts,
        "replay_buffer_config": buffer.plain() | {"capacity": common.buffer_size},
        "n_step": common.n_step,
        "tau": common.tau,
        "target_network_update_freq": 0,
        "rollout_fragment_length": 1,
        "grad_clip": None,
    }


def _sac(common: Any, action_space: Any) -> dict[str, Any]:
    return {
        "initial_alpha": common.initial_temperature,
        "target_entropy": float(common.entropy_for(action_space.shape[0])),
        "twin_q": True,
    }


def _ddpg(common: Any, own: dict[str, Any]) -> dict[str, Any]:
    td3 = {"twin_q", "policy_delay", "target_noise", "target_noise_clip"}
    settings = common.model_dump(include={"exploration_noise", "saturation_penalty", *td3})
    if "exploration_config" in own:  # a name that RLlib's current API stack refuses
        settings["ou_noise"] = OrnsteinUhlenbeck(**own.pop("exploration_config")).plain()
    return settings


def _dqn(common: Any, steps: int) -> dict[str, Any]:
    falling = max(1, round(common.exploration_fraction * steps))
    epsilon = [[0, common.epsilon_at(0)], [falling, common.final_epsilon]]
    return {"epsilon": epsilon, "double_q": True, "td_error_loss_fn": "huber"}
