# A check between the engines: the same settings on both. Results: docs/training.md.
name: engines
tasks: [cartpole-swingup]
seeds: [0, 1]
agents:
  sac-native: {algorithm: sac, engine: native, steps: 128_000}
  sac-rllib: {algorithm: sac, engine: rllib, steps: 128_000}
  ppo-native: {algorithm: ppo, engine: native, steps: 256_000}
  ppo-rllib: {algorithm: ppo, engine: rllib, steps: 256_000}
  ddpg-rllib: {algorithm: ddpg, engine: rllib, steps: 128_000}
evaluation: {episodes: 10, threads: 1}
