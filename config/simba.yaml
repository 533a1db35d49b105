# `algorithm: simba` with its defaults on the 28 tasks of the metrics paper. Results: docs/simba.md.
name: simba
tasks:
  - acrobot-swingup
  - acrobot-swingup_sparse
  - ball_in_cup-catch
  - cartpole-balance
  - cartpole-balance_sparse
  - cartpole-swingup
  - cartpole-swingup_sparse
  - cheetah-run
  - finger-spin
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
  - point_mass-easy
  - reacher-easy
  - reacher-hard
  - swimmer-swimmer6
  - swimmer-swimmer15
  - walker-stand
  - walker-walk
  - walker-run
seeds: [101]  # No setting was chosen on it.

agents:
  simba: {algorithm: simba, steps: 500_000}

evaluation: {episodes: 10, threads: 1}
