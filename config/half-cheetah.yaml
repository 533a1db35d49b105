# The families paper's half-cheetah family: 120 instances, a policy per planned instance.
# Results: docs/families-paper.md.
# The paper's slides give the count but no ranges; these ranges and weights are ours.
name: half-cheetah
tasks: [half-cheetah]
seeds: [0]
budget: 12

families:
  half-cheetah:
    gymnasium: HalfCheetah-v5
    weights: normal
    parameters:
      gravity: {mujoco: option.gravity, relative: true, range: [0.5, 1.75], points: 6, std: 0.4}
      gear: {mujoco: actuator.gear, relative: true, range: [0.5, 1.5], points: 5, std: 0.3}
      friction: {mujoco: geom.friction, relative: true, range: [0.5, 2], points: 4, std: 0.6}

agents:
  ppo: {algorithm: ppo, engine: native, steps: 300_000, train_on: each}
  sac: {algorithm: sac, engine: native, steps: 300_000, train_on: each}

evaluation: {episodes: 10}
