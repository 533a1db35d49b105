# The default study: three agents balance a pole equally well, until the cart gets heavier.
# config/README.md explains every key.
name: default
tasks: [heavy-cart]
families:
  heavy-cart:
    dm_control: cartpole-balance
    parameters:
      cart_mass: {mujoco: body.mass, elements: cart, range: [0.5, 10], points: 20, label: cart mass, unit: kg}
seeds: [0, 1, 2]
agents:
  rllib: {algorithm: ppo, engine: rllib, steps: 120_000, label: PPO on RLlib, color: "#d55e00"}
  native: &native {algorithm: ppo, engine: native, steps: 300_000, label: PPO, color: "#0072b2"}
  randomized: {<<: *native, train_on: random, label: PPO on random carts, color: "#009e73"}
evaluation: {episodes: 30, threads: 1}
