# How many episodes it takes to recover where an agent loses much, against training from scratch
# and against random training. An episode has 500 steps. Results: docs/adaptation.md.
name: adaptation
tasks: [weak-hips, other-strings]
seeds: [0, 1, 2, 3, 4]

families:
  weak-hips:
    dm_control: walker-walk
    parameters: {scale: {values: [0.4, 0.6]}}
  other-strings:
    dm_control: ball_in_cup-catch
    parameters: {scale: {values: [0.4, 1.9]}}

agents:
  walker: &walker
    <<: &nominal {color: "#0072B2"}
    tasks: weak-hips
    algorithm: sac
    engine: native
    steps: 160_000
    hyperparameters: {target_entropy: -1}
    # These snapshots let the scratch agent's run on the nominal instance be this very run.
    snapshots: [0, 20_000, 40_000, 80_000, 120_000]
  walker-adapted:
    <<: &adapted {color: "#D55E00", train_on: each}
    start_from: walker
    steps: 80_000
    snapshots: [2500, 5000, 10_000, 20_000, 40_000, 60_000]
  walker-scratch:
    <<: [&scratch {color: "#009E73", train_on: each}, *walker]
  walker-random:
    <<: [&random {color: "#CC79A7", train_on: random, snapshots: []}, *walker]

  cup: &cup
    <<: [*nominal, *walker]
    tasks: other-strings
    steps: 96_000
    hyperparameters: {}
    snapshots: [0, 8000, 16_000, 32_000, 64_000]
  cup-adapted:
    <<: *adapted
    start_from: cup
    steps: 24_000
    snapshots: [1000, 2000, 4000, 8000, 16_000]
  cup-scratch: {<<: [*scratch, *cup]}
  cup-random: {<<: [*random, *cup]}

evaluation: {episodes: 8, threads: 1}
