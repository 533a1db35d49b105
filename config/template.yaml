# A small commented study to start from. Run it with: gengap run study.yaml
name: my-study                # results go to results/my-study/
tasks: [cartpole-balance]     # `gengap families` lists them; or define your own under `families:`
seeds: [0, 1]                 # use five or more for numbers that you publish

agents:
  sac:
    algorithm: sac            # or ppo, ddpg, td3; dqn or ppo for discrete actions
    engine: native            # or rllib
    steps: 50_000             # agent steps
    train_on: nominal         # or each (a policy per instance), or random (a draw per episode)
    hyperparameters: {hidden: [64, 64]}
  # strong:                   # for continuous actions, when you need a good policy more than a quick one
  #   algorithm: simba
  #   steps: 500_000
  # mine:
  #   policy: my-policy.onnx  # or TorchScript, Stable-Baselines3, RLlib, or module:name
  #   action_repeat: 1
  #   expected_return: 950    # what it earned where it was trained

evaluation:
  episodes: 30                # on each of the 20 instances

# budget: 8                   # run only 8 instances per family, and estimate the rest

# analysis:
#   requirements:             # `gengap check` passes only if these hold
#     - {min_ratio: 0.95, min_nominal: 700, range: {scale: [0.5, 1.5]}}

# families:
#   heavy-pendulum:
#     gymnasium: Pendulum-v1
#     lowest_return: -3255
#     parameters:
#       mass: {attribute: m, range: [0.5, 2.0], points: 7}
#       delay: {disturbance: action_delay, values: [0, 1, 2]}
