# The default study: three agents balance a pole equally well, until the cart gets heavier.
# config/README.md explains every key.
name: default
tasks: [heavy-cart]
families:
  heavy-cart:
    dm_control: cartpole-balance
    parameters:
      cart_mass: {mujoco: body.mass, elements: cart, range: [1, 10], points: 7, label: cart mass, unit: kg}
seeds: [0, 1, 2, 3, 4]
agents:
  rllib: &nominal
    algorithm: ppo
    engine: rllib
    steps: 40_000  # One cart is learned by then.
    hyperparameters: {rollout_steps: 2048, batch_size: 512, epochs: 8, learning_rate: 5e-3, gamma: 0.97}
    runs_per_job: 5  # Starting a job takes longer than one of these runs.
    label: PPO on RLlib
    color: "#d55e00"
  native: &native {<<: *nominal, engine: native, steps: 64_000, label: PPO, color: "#0072b2"}
  randomized: {<<: *native, train_on: random, steps: 200_000, label: PPO on random carts, color: "#009e73"}
evaluation: {episodes: 3, threads: 1}  # This task's episodes start almost alike. The default is 30.
