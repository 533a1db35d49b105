# How the defaults of `algorithm: simba` were chosen. Results: docs/simba.md.
# Seven settings have two values each. Every value is in four of the eight agents, and any two
# values of different settings meet in two of them.
name: simba-tuning
tasks: [acrobot-swingup, finger-turn_hard, hopper-stand, walker-run]
seeds: [0]

agents:
  a:
    <<: &short {algorithm: simba, steps: 120_000}
    hyperparameters: &first
      bins: null
      normalize_weights: false
      tau: 0.01
      actor_share: 1
      n_step: 3
      learning_rate: 1e-3
      batch_size: 128
      updates_per_step: 0.25
      final_rate_share: 0.3
  b:
    <<: *short
    hyperparameters:
      <<: [&often {batch_size: 64, updates_per_step: 0.5}, *first]
      tau: 0.04
      n_step: 5
      learning_rate: 2e-3
  c:
    <<: *short
    hyperparameters: {<<: [*often, *first], normalize_weights: true, actor_share: 0.5, learning_rate: 2e-3}
  d:
    <<: *short
    hyperparameters: {<<: *first, normalize_weights: true, tau: 0.04, actor_share: 0.5, n_step: 5}
  e:
    <<: *short
    hyperparameters: {<<: [*often, *first], bins: 64, actor_share: 0.5, n_step: 5}
  f:
    <<: *short
    hyperparameters: {<<: *first, bins: 64, tau: 0.04, actor_share: 0.5, learning_rate: 2e-3}
  g:
    <<: *short
    hyperparameters: {<<: *first, bins: 64, normalize_weights: true, n_step: 5, learning_rate: 2e-3}
  h:
    <<: *short
    hyperparameters: {<<: [*often, *first], bins: 64, normalize_weights: true, tau: 0.04}

budget: 2
evaluation: {episodes: 20, threads: 1}
