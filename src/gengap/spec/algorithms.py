"""The table of algorithms, and their hyperparameters, which mean the same on both engines."""

from typing import Annotated, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from gengap.errors import GengapError
from gengap.spec import rllib_only
from gengap.spec.fields import (
    AnyCase,
    Count,
    Fraction,
    Natural,
    NonNegative,
    Number,
    OneOrMore,
    Positive,
    Section,
)

Width = Annotated[Count, Field(le=8192)]
Widths = Annotated[tuple[Width, ...], OneOrMore, Field(min_length=1, max_length=16)]


class Hyperparameters(Section):
    hidden: Widths = (64, 64)
    """Widths of the hidden layers of every network."""
    activation: Annotated[Literal["relu", "tanh"], AnyCase] = "relu"
    """Of the hidden layers."""
    learning_rate: Positive = 2e-3
    """Adam's, for every network."""
    anneal_learning_rate: bool = True
    """Lower the learning rate linearly to 0 over the run."""
    gamma: Fraction = 0.99
    """The discount per agent step."""
    batch_size: Annotated[Count, Field(le=2**20)] = 128
    """Transitions in one gradient step."""
    envs: Annotated[Count, Field(le=4096)] = 16
    """Episodes collected side by side."""
    normalize_observations: bool = True
    """Standardise observations by their running mean and spread. The policy file includes it."""
    compile: bool | None = None
    """Native engine: compile the update. Unless stated, when the study is large enough to gain."""

    def learning_rate_at(self, progress: float) -> float:
        """`progress` runs from 0 to 1."""
        return self.learning_rate * (1 - progress if self.anneal_learning_rate else 1)

    def updates_in(self, steps: int) -> int:
        """Gradient steps in the first `steps` agent steps."""
        raise NotImplementedError

    def layers(self) -> tuple[int, ...]:
        """The widths of the layers in one pass through a network. They size a job."""
        return self.hidden


class PPO(Hyperparameters):
    learning_rate: Positive = 1e-3
    batch_size: Annotated[Count, Field(le=2**20)] = 256
    rollout_steps: Annotated[Count, Field(le=2**22)] = 4096
    """Agent steps collected, over all environments, between two rounds of updates."""
    epochs: Annotated[Count, Field(le=1000)] = 10
    """Passes over each rollout."""
    clip: Positive = 0.2
    """How far the ratio of new to old action probabilities may move from 1 and still gain."""
    gae_lambda: Fraction = 0.95
    """Advantages look one step ahead at 0, and to the episode's end at 1."""
    entropy_weight: NonNegative = 0.0
    """Of the entropy bonus in the loss."""
    value_weight: NonNegative = 0.5
    """Of the critic's squared error in the loss."""
    max_grad_norm: Positive | None = 0.5
    """A longer gradient is scaled down to this length."""

    @model_validator(mode="after")
    def _batch_fits_rollout(self) -> Self:
        if self.batch_size > self.rollout_steps:
            raise GengapError(
                f"batch_size ({self.batch_size}) cannot exceed rollout_steps ({self.rollout_steps})"
            )
        return self

    def updates_in(self, steps: int) -> int:
        return steps * self.epochs // self.batch_size


class OffPolicy(Hyperparameters):
    updates_per_step: Annotated[Positive, Field(le=100)] = 0.125
    """Gradient steps per agent step, once learning has started."""
    buffer_size: Annotated[Count, Field(le=10**8)] = 1_000_000
    """Transitions kept for replay."""
    learning_starts: Natural = 1500
    """Agent steps of uniformly random actions before the first update."""
    tau: Annotated[Fraction, Field(gt=0)] = 0.02
    """How far target networks move towards the trained ones at each update."""
    n_step: Annotated[Count, Field(le=100)] = 3
    """Rewards summed before the critic's own estimate takes over."""

    @model_validator(mode="after")
    def _batch_fits_buffer(self) -> Self:
        if self.batch_size > self.buffer_size:
            raise GengapError(
                f"batch_size ({self.batch_size}) cannot exceed buffer_size ({self.buffer_size})"
            )
        return self

    def updates_in(self, steps: int) -> int:
        return int(max(0, steps - self.learning_starts) * self.updates_per_step)


class SAC(OffPolicy):
    initial_temperature: Positive = 0.1
    """The weight of entropy at the start. It is then tuned to reach `target_entropy`."""
    target_entropy: Number | None = None
    """Minus the number of action dimensions unless stated."""

    def entropy_for(self, actions: int) -> float:
        return -actions if self.target_entropy is None else self.target_entropy


class Simba(SAC):
    hidden: Widths = (128, 128, 128)
    """The critic's width, once for each of its residual blocks."""
    actor_hidden: Widths = (96, 96)
    """The actor's width, once for each of its residual blocks."""
    expansion: Annotated[Count, Field(le=8)] = 1
    """How many times as wide a residual block is inside."""
    learning_rate: Positive = 1e-3
    weight_decay: NonNegative = 0.01
    """AdamW's."""
    updates_per_step: Annotated[Positive, Field(le=100)] = 0.25
    learning_starts: Natural = 5000
    tau: Annotated[Fraction, Field(gt=0)] = 0.02
    recency: Annotated[NonNegative, Field(le=100)] = 2.0
    """The kth oldest transition is replayed in proportion to this power of k."""
    initial_temperature: Positive = 0.01
    target_entropy: Number | None = None
    """Minus half the number of action dimensions unless stated."""
    scale_rewards: bool = True
    """Divide rewards by the running spread of discounted returns."""
    lift_rewards: bool = True
    """In the first half of training, raise rewards that are orders of magnitude below the rest."""
    twin_q: bool = False
    """Train two critics, and take the lower one's value."""
    bins: Annotated[Count, Field(ge=11, le=1001)] | None = 64
    """The critic classifies the value into so many bins. With `null` it gives one number."""

    @model_validator(mode="after")
    def _can_be_built(self) -> Self:
        for key, widths in (("hidden", self.hidden), ("actor_hidden", self.actor_hidden)):
            if len(set(widths)) > 1:
                raise GengapError(
                    f"{key} has a width for each residual block, and they must be equal, as in "
                    f"{[widths[0]] * len(widths)}"
                )
        if self.bins and not self.scale_rewards:
            raise GengapError(
                "bins cover a fixed range of values, so they need scale_rewards: also state "
                "`bins: null`"
            )
        return self

    def entropy_for(self, actions: int) -> float:
        return -actions / 2 if self.target_entropy is None else self.target_entropy

    def layers(self) -> tuple[int, ...]:
        """The actor and the critics count as one network."""
        blocks = self.actor_hidden + self.hidden * (1 + self.twin_q)
        layers = [each for width in blocks for each in (width, self.expansion * width)]
        return (*layers, blocks[-1])


class DDPG(OffPolicy):
    learning_rate: Positive = 1e-3
    exploration_noise: NonNegative = 0.3
    """Standard deviation of the noise on actions scaled to [-1, 1]."""
    saturation_penalty: NonNegative = 0.01
    """Weight of the actor's squared outputs before tanh in its loss. 0 is DDPG as published."""
    twin_q: bool = False
    """Train two critics, and take the lower one's target."""
    policy_delay: Annotated[Count, Field(le=16)] = 1
    """Updates of the critics for each one of the actor and the target networks."""
    target_noise: NonNegative = 0.0
    """Standard deviation of the noise on the action in the critics' target."""
    target_noise_clip: NonNegative = 0.5
    """The largest size of that noise."""


class TD3(DDPG):
    twin_q: bool = True
    policy_delay: Annotated[Count, Field(le=16)] = 2
    target_noise: NonNegative = 0.2


class DQN(OffPolicy):
    final_epsilon: Fraction = 0.05
    """The chance of a random action once it has stopped falling."""
    exploration_fraction: Fraction = 0.2
    """The share of the run over which epsilon falls from 1 to `final_epsilon`."""
    network: str | None = None
    """Import path of `f(observation_size, action_count, hidden) -> torch.nn.Module`."""

    def epsilon_at(self, progress: float) -> float:
        """`progress` runs from 0 to 1."""
        if progress >= self.exploration_fraction:
            return self.final_epsilon
        return 1 - (1 - self.final_epsilon) * progress / self.exploration_fraction


class Algorithm(NamedTuple):
    """A row of `ALGORITHMS`: all that the rest of gengap knows of an algorithm."""

    hyperparameters: type[Hyperparameters]
    actions: set[Literal["continuous", "discrete"]]
    network_passes: int
    """Forward passes in one update, a backward one counting as two. It sizes a job's time."""
    trainers: dict[str, str]
    """By engine, `file:Class` in that engine's folder. An engine that lacks it is left out."""
    rllib_settings: type[Section] = rllib_only.Common

    @property
    def default_engine(self) -> str:
        return "rllib" if "rllib" in self.trainers else "native"

    def trainer_path(self, engine: str) -> str:
        return f"gengap.training.{engine}.{self.trainers[engine]}"


ALGORITHMS = {
    "ppo": Algorithm(
        PPO,
        actions={"continuous", "discrete"},
        network_passes=6,
        trainers={"native": "ppo:PPO", "rllib": "ppo:FlatPPO"},
        rllib_settings=rllib_only.PPO,
    ),
    "sac": Algorithm(
        SAC,
        actions={"continuous"},
        network_passes=15,
        trainers={"native": "sac:SAC", "rllib": "sac:FlatSAC"},
        rllib_settings=rllib_only.SAC,
    ),
    "ddpg": Algorithm(
        DDPG,
        actions={"continuous"},
        network_passes=9,
        trainers={"native": "ddpg:DDPG", "rllib": "ddpg:FlatDDPG"},
        rllib_settings=rllib_only.DDPG,
    ),
    "td3": Algorithm(
        TD3,
        actions={"continuous"},
        network_passes=12,
        trainers={"native": "ddpg:DDPG", "rllib": "ddpg:FlatDDPG"},
        rllib_settings=rllib_only.DDPG,
    ),
    "dqn": Algorithm(
        DQN,
        actions={"discrete"},
        network_passes=5,
        trainers={"native": "dqn:DQN", "rllib": "dqn:FlatDQN"},
        rllib_settings=rllib_only.DQN,
    ),
    "simba": Algorithm(
        Simba, actions={"continuous"}, network_passes=5, trainers={"native": "simba:Simba"}
    ),
}
