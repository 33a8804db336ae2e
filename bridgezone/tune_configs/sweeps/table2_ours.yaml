# Ten thousand steps are only 400 episodes. So each is replayed often, exploration stays high, and the
# graph branch is small.
extends: speaker_listener
description: The first paper's Table 2 under our settings, in the same 10,000 steps.
steps: 10_000
model:
  message: 8
  graph:
    widths: [8]
algorithm:
  lr: 8.0e-3
  gamma: 0.75
  batch_size: 64
  warmup: 500
  update_every: 2
  epsilon_end: 0.4
  epsilon_fraction: 0.4
rollout:
  envs: 10
  length: 5
sweep:
  seeds: 10
  confirm: 0
  arms:
    dqn: {algorithm.name: dqn, zone.share: none}
    ddqn: {zone.share: none}
    hypergraph: {}
