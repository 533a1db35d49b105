# Which instances to train on: 100 instances each of the families paper's CartPole and Pendulum.
# `benchmarks/sources.py` compares ways to choose them. Results: docs/sources.md.
name: sources
tasks: [cartpole, pendulum]
seeds: [0, 1, 2, 3, 4]
budget: 100

families:
  cartpole:
    gymnasium: CartPole-v1
    lowest_return: 0
    highest_return: 500
    weights: normal
    parameters:
      pole_length: {attribute: length, values: [0.1, 0.5, 1.5, 3.0], std: 1.0}
      cart_mass: {attribute: masscart, values: [0.25, 1.0, 3.0, 6.0], std: 2.5}
      pole_mass: {attribute: masspole, values: [0.02, 0.1, 0.5, 1.0], std: 0.5}
      force: {attribute: force_mag, values: [3.0, 10.0, 30.0], std: 10}
      gravity: {attribute: gravity, values: [3.7, 9.8, 19.6], std: 6}
  pendulum:
    gymnasium: Pendulum-v1
    lowest_return: -3255
    highest_return: 0
    weights: normal
    parameters:
      mass: {attribute: m, range: [0.4, 1.9], points: 6, std: 0.5}
      rod_length: {attribute: l, range: [0.5, 1.75], points: 6, std: 0.4}
      gravity: {argument: g, range: [5, 15], points: 5, std: 3}

agents:
  ppo-each: &ppo {tasks: cartpole, algorithm: ppo, engine: native, steps: 30_000, train_on: each}
  sac-each: &sac
    tasks: pendulum
    algorithm: sac
    engine: native
    steps: 12_000
    train_on: each
    hyperparameters: {updates_per_step: 0.5, envs: 4, learning_starts: 800, batch_size: 64}

evaluation: {episodes: 10, threads: 1}
