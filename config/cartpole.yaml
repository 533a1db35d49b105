# The families paper's cartpole family: 576 instances, a policy for each. Results: docs/families-paper.md.
# The paper's slides give the count but no ranges; these ranges and weights are ours.
name: cartpole
tasks: [cartpole]
seeds: [0]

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

agents:
  ppo: &agent {algorithm: ppo, engine: native, steps: 50_000, train_on: each}
  dqn:
    <<: *agent
    algorithm: dqn
    # Settled on seed 100. With the defaults, DQN learns to balance and then often forgets.
    hyperparameters: {n_step: 10, gamma: 0.98, batch_size: 64}

evaluation: {episodes: 30}
