name: finished
tasks: [room, cartpole-balance]
budget: 3
families:
  room:
    python: room:Room
    parameters:
      power: {values: [1.0, 2.0, 3.0, 4.0, 6.0, 8.0]}
agents:
  rllib: &ppo
    algorithm: ppo
    steps: 256
    tasks: room
    hyperparameters: {hidden: 8, envs: 4, rollout_steps: 128, batch_size: 64, epochs: 1}
  each: {<<: *ppo, engine: native, train_on: each}
  random:
    algorithm: sac
    engine: native
    steps: 256
    train_on: random
    hyperparameters: {hidden: 8, envs: 4, learning_starts: 128, batch_size: 16}
  thermostat: {policy: "room:thermostat", tasks: room, budget: false}
evaluation: {episodes: 2, threads: 1, transfer: true}
analysis:
  requirements: {min_ratio: 0.1, agents: thermostat, tasks: room}
figures: {dpi: 50}
