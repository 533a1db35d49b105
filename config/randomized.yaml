# Training on the nominal string length against a random one. See docs/robust-training.md.
name: randomized
tasks: [ball_in_cup-catch]
seeds: [0, 1, 2]
agents:
  nominal: &sac {algorithm: sac, engine: native, steps: 200_000}
  randomized:
    <<: *sac
    train_on: random
    ranges: {scale: [0.4, 1.6]}
evaluation: {episodes: 30, threads: 1}
