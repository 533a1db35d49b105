# Five ways to train for a family, on a dm_control task and an RRLS set.
# Results: docs/robust-training.md.
name: robust
tasks: [ball_in_cup-catch, rrls-invertedpendulum-2d]
seeds: [0, 1, 2]
agents:
  nominal: &sac
    algorithm: sac
    engine: native
    steps: 320_000
    snapshots: [40_000, 80_000, 160_000]
  random: {<<: *sac, train_on: random}
  # A run has only some hundreds of episodes, so bounds move in few stages.
  adaptive: {<<: *sac, train_on: adaptive, adaptive: {stages: 4, episodes: 2}}
  history: {<<: *sac, train_on: random, observe: {history: 4}}
  oracle: {<<: *sac, train_on: random, observe: {context: [scale, pole_mass, cart_mass]}}
evaluation: {episodes: 5, threads: 1}
explore: {min_ratio: 0.9, budget: 50, episodes: 5}
