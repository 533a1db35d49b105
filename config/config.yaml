# The default study: three agents balance a pole equally well, until the cart gets heavier.
# config/README.md explains every key.
name: default
tasks: [heavy-cart]
families:
  heavy-cart:
    dm_control: cartpole-balance
    parameters:
      cart_mass: {mujoco: body.mass, elements: cart, range: [0.5, 10], points: 20, label: cart mass, unit: kg}
seeds: [0, 1, 2, 3]  # Four is the fewest that can name a winner among three agents.
agents:
  rllib:
    algorithm: ppo
    engine: rllib
    steps: 40_000
    hyperparameters: &quick {rollout_steps: 2048, batch_size: 512, epochs: 8, learning_rate: 5e-3, gamma: 0.97}
    runs_per_job: 2  # RLlib takes as long to start as these runs take to train.
    label: PPO on RLlib
    color: "#d55e00"
  native: &native {algorithm: ppo, engine: native, steps: 160_000, hyperparameters: *quick, label: PPO, color: "#0072b2"}
  randomized: {<<: *native, train_on: random, label: PPO on random carts, color: "#009e73"}
evaluation: {episodes: 5, threads: 1}  # This task's episodes start almost alike. The default is 30.
