# The metrics paper's other 18 tasks, with the agents of paper-ten.yaml. Results: docs/reproduction.md.
name: paper-rest
tasks:
  - acrobot-swingup
  - acrobot-swingup_sparse
  - cartpole-swingup_sparse
  - finger-turn_easy
  - finger-turn_hard
  - fish-upright
  - fish-swim
  - hopper-stand
  - hopper-hop
  - humanoid-stand
  - humanoid-walk
  - humanoid-run
  - manipulator-bring_ball
  - pendulum-swingup
  - reacher-easy
  - reacher-hard
  - swimmer-swimmer6
  - swimmer-swimmer15
seeds: [0]  # the first of the paper's 0, 5, 10, 15, 20

agents:
  ppo:
    algorithm: ppo
    engine: native
    steps: 500_000
    hyperparameters:
      <<: &common
        hidden: [64, 64]
        activation: relu
        envs: 16
        gamma: 0.99
        normalize_observations: true
        anneal_learning_rate: true
      learning_rate: 1e-3
      rollout_steps: 4096
      batch_size: 256
      epochs: 10
      clip: 0.2
      gae_lambda: 0.95
      entropy_weight: 0
      value_weight: 0.5
      max_grad_norm: 0.5

  sac:
    algorithm: sac
    engine: native
    steps: 500_000
    hyperparameters:
      <<: &off_policy
        <<: *common
        batch_size: 128
        updates_per_step: 0.125
        buffer_size: 500_000
        learning_starts: 1500
        tau: 0.02
        n_step: 3
      learning_rate: 2e-3
      initial_temperature: 0.1
      target_entropy: -1

  ddpg:
    algorithm: ddpg
    engine: native
    steps: 500_000
    hyperparameters:
      <<: *off_policy
      learning_rate: 1e-3
      exploration_noise: 0.3
      saturation_penalty: 0.01

evaluation: {episodes: 10, threads: 1}
