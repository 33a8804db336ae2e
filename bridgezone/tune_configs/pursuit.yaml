extends: basic
description: Eight pursuers surround evaders on a grid. Double DQN, with no sharing.
steps: 16_384
evaluate_every: 16_384
env:
  id: sisl/pursuit
algorithm:
  name: ddqn
  gamma: 0.9
  batch_size: 32
  update_every: 8
  tau: 0.05
  buffer: 20_000
  epsilon_end: 0.02
rollout:
  length: 8
evaluation:
  episodes: 10
  progress_episodes: 1
