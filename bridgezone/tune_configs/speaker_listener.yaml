description: The quick start. Double DQN on speaker-listener, sharing through the hypergraph.
steps: 100_000
env:
  id: mpe/simple_speaker_listener_v4
zone:
  share: graph
gae:
  observations: 5_000
  epochs: 15
algorithm:
  name: ddqn
  lr: 4.0e-3
  gamma: 0.85
  reward_transform: sqrt
  update_every: 20
  tau: 0.05
  buffer: 100_000
rollout:
  envs: 50
  length: 5
