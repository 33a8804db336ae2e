extends: speaker_listener
description: Each agent knows the other's goal. Double DQN, sharing through the hypergraph.
steps: 500_000
env:
  id: mpe/simple_reference_v3
algorithm:
  gamma: 0.8
  reward_transform: none
  update_every: 25
  tau: 0.1
  buffer: 200_000
