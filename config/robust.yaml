# Five ways to train for a family, on a dm_control task and an RRLS set. See docs/remedies.md.
name: robust
tasks: [ball_in_cup-catch, rrls-hopper-2d]
seeds: [0, 1, 2]
agents:
  nominal: &sac
    algorithm: sac
    engine: native
    steps: 400_000
    snapshots: [50_000, 100_000, 200_000]
  random: {<<: *sac, train_on: random}
  # A run has only 800 episodes on dm_control, so bounds move in few stages.
  adaptive: {<<: *sac, train_on: adaptive, adaptive: {stages: 5, episodes: 3}}
  history: {<<: *sac, train_on: random, observe: {history: 4}}
  oracle: {<<: *sac, train_on: random, observe: {context: [scale, friction, torso_mass]}}
evaluation: {episodes: 5}
