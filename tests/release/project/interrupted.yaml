name: interrupted
tasks: [room, switched]
families:
  room: {python: "room:Room", parameters: {power: {values: [2.0, 4.0]}}}
  switched: {python: "room:Switched", parameters: {power: {values: [2.0, 4.0]}}}
agents:
  ppo: &ppo
    algorithm: ppo
    engine: native
    steps: 2048
    tasks: room
    hyperparameters: {hidden: 8, envs: 4, rollout_steps: 128, batch_size: 64, epochs: 1}
  sac: &sac
    <<: *ppo
    algorithm: sac
    hyperparameters: {hidden: 8, envs: 4, learning_starts: 128, batch_size: 16}
  td3: {<<: *sac, algorithm: td3}
  dqn: {<<: *sac, algorithm: dqn, tasks: switched}
  rllib-ppo: {<<: *ppo, engine: rllib}
  rllib-sac: {<<: *sac, engine: rllib}
evaluation: {episodes: 2, threads: 1}
