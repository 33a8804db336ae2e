description: Tic-tac-toe by self-play, with Double DQN and action masks.
steps: 100_000
env:
  id: classic/tictactoe_v3
zone:
  share: none
algorithm:
  name: ddqn
  lr: 2.0e-3
  gamma: 0.9
  # An opponent that often blunders teaches how to punish a blunder.
  epsilon_end: 0.5
  tau: 0.1
rollout:
  envs: 32
  length: 8
evaluation:
  # The greedy policy plays itself, so every game is the same.
  episodes: 1
  progress_episodes: 1
