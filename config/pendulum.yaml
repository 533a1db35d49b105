# The families paper's pendulum family: 180 instances, a policy for each. Results: docs/families-paper.md.
# The paper's slides give the count but no ranges; these ranges and weights are ours.
name: pendulum
tasks: [pendulum]
seeds: [0]

families:
  pendulum:
    gymnasium: Pendulum-v1
    lowest_return: -3255  # 200 steps at the highest cost, pi^2 + 0.1 * 8^2 + 0.001 * 2^2
    highest_return: 0
    weights: normal
    parameters:
      mass: {attribute: m, range: [0.4, 1.9], points: 6, std: 0.5}
      rod_length: {attribute: l, range: [0.5, 1.75], points: 6, std: 0.4}
      gravity: {argument: g, range: [5, 15], points: 5, std: 3}

agents:
  sac: &agent
    algorithm: sac
    engine: native
    steps: 30_000
    train_on: each
    hyperparameters: {updates_per_step: 0.5}
  ddpg: {<<: *agent, algorithm: ddpg}

evaluation: {episodes: 30}
