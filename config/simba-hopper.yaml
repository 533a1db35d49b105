# `algorithm: simba` with its defaults where episodes end early. Results: docs/simba.md.
name: simba-hopper
tasks: [hopper]
seeds: [101]  # No setting was chosen on it.

families:
  hopper:
    gymnasium: Hopper-v5
    parameters:
      mass: {mujoco: body.mass, relative: true, values: [0.8, 1, 1.2]}

agents:
  simba: {algorithm: simba, steps: 500_000}

evaluation: {episodes: 30, threads: 1}
