"""Our learners beside RLlib's own, with its default modules, on one batch and equal weights."""

import pytest
import torch
from rllib_toys import stock_rllib, training  # noqa: F401

from gengap.training.engine import Machine
from gengap.training.rllib import build_trainer

# isort: split
from ray.rllib.algorithms.dqn import DQNConfig
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.algorithms.sac import SACConfig
from ray.rllib.algorithms.sac.sac_catalog import SACCatalog

ID, SIZE, GAMMA = "default_policy", 64, 0.5
MODEL = {"fcnet_hiddens": [32, 32], "fcnet_activation": "relu", "head_fcnet_hiddens": []}
PPO = {"clip_param": 0.1, "entropy_coeff": 0.1, "vf_loss_coeff": 0.3, "kl_coeff": 0.4}
STOCK = {
    "ppo": lambda: PPOConfig().training(**PPO, vf_clip_param=float("inf")),
    "sac": lambda: SACConfig().training(initial_alpha=0.1, target_entropy=-1.0),
    "dqn": lambda: DQNConfig().training(dueling=False),
}
# Each of our networks, and the parts of RLlib's module that it is made of.
PARTS = {
    "ppo": {"actor": ["encoder.actor_encoder", "pi"], "critic": ["encoder.critic_encoder", "vf"]},
    "sac": {
        "actor": ["pi_encoder", "pi"],
        "critics": ["qf_encoder", "qf", "qf_twin_encoder", "qf_twin"],
        "target_critics": [
            f"target_{name}" for name in ("qf_encoder", "qf", "qf_twin_encoder", "qf_twin")
        ],
    },
    "dqn": {"actor": ["encoder", "af"], "target_actor": ["_target_encoder", "_target_af"]},
}


class JointEncoder(torch.nn.Sequential):
    """The hidden layers of our critics. RLlib's own take the action in only at a later layer."""

    def __init__(self):
        layers = torch.nn
        super().__init__(layers.Linear(3, 32), layers.ReLU(), layers.Linear(32, 32), layers.ReLU())

    def forward(self, batch):
        return {"encoder_out": super().forward(torch.cat([batch["obs"], batch["actions"]], 1))}


def weights_of(module, names):
    """Layer by layer, then PPO's spread."""
    named = [each for name in names for each in module.get_submodule(name).named_parameters()]
    return [weight for _, weight in sorted(named, key=lambda each: "log_std" in each[0])]


def transitions(discrete):
    """As RLlib's episode replay gives them, and as our flat one does."""
    shared = {
        "obs": torch.randn(SIZE, 2),
        "new_obs": torch.randn(SIZE, 2),
        "actions": torch.randint(3, (SIZE,)) if discrete else torch.rand(SIZE, 1) * 2 - 1,
        "rewards": 2 * torch.randn(SIZE),
        "weights": torch.rand(SIZE),
    }
    ended, steps = torch.rand(SIZE) < 0.3, torch.randint(1, 4, (SIZE,))
    flat = {"terminateds": 1 - GAMMA**steps * ~ended, "n_step": torch.zeros(SIZE)}
    return shared | {"terminateds": ended, "n_step": steps}, shared | flat


def loss_and_gradients(learner, batch):
    losses = learner.compute_losses(
        fwd_out=learner.module.forward_train({ID: batch}), batch={ID: batch}
    )
    return losses[ID], learner.compute_gradients(losses)


@pytest.mark.usefixtures("stock_rllib")
@pytest.mark.parametrize(
    ("toy", "algorithm"),
    [("Follow", "ppo"), ("Choose", "ppo"), ("Follow", "sac"), ("Choose", "dqn")],
)
def test_losses_and_gradients_equal_stock_rllibs(toy, algorithm, monkeypatch):
    job = training(toy, algorithm, 256, **PPO if algorithm == "ppo" else {})
    flat = build_trainer(job, Machine()).algorithm
    free = {"free_log_std": toy == "Follow", "vf_share_layers": False} if algorithm == "ppo" else {}
    config = STOCK[algorithm]().training(gamma=GAMMA).rl_module(model_config=MODEL | free)
    spaces = flat.config.observation_space, flat.config.action_space
    config.environment(observation_space=spaces[0], action_space=spaces[1])
    monkeypatch.setattr(SACCatalog, "build_qf_encoder", lambda *_, **__: JointEncoder())
    stock = config.build_learner(spaces={"__env_single__": spaces, ID: spaces})

    if algorithm == "ppo":
        theirs = ours = flat._columns(flat.collect(SIZE))
    else:
        theirs, ours = transitions(discrete=toy == "Choose")
    pairs = [
        pair
        for name, parts in PARTS[algorithm].items()
        for pair in zip(
            weights_of(flat.module, [name]), weights_of(stock.module[ID], parts), strict=True
        )
    ]
    for own, other in pairs:  # away from the collecting policy, and the targets from their sources
        other.data.copy_(own.data.add_(0.03 * torch.randn_like(own)))
    if algorithm == "sac":  # both sides sample actions with this noise
        noise = torch.randn(SIZE, 1).clamp(-2, 2)
        monkeypatch.setattr(flat.module, "draw_noise", lambda _: noise)
        for name in ("sample", "rsample"):
            monkeypatch.setattr(
                torch.distributions.Normal,
                name,
                lambda self, *_, **__: self.loc + self.scale * noise,
            )
        pairs.append((flat.learner.curr_log_alpha[ID], stock.curr_log_alpha[ID]))

    loss, gradients = loss_and_gradients(flat.learner, ours)
    stock_loss, stock_gradients = loss_and_gradients(stock, theirs)
    torch.testing.assert_close(loss.squeeze(), stock_loss.squeeze(), rtol=1e-4, atol=1e-5)
    for own, other in pairs:
        if own.requires_grad:
            assert gradients[own].any()
            torch.testing.assert_close(gradients[own], stock_gradients[other], rtol=1e-3, atol=1e-5)
