# Section 4.6 of "Bridging Heterogeneous Agents: A Neuro-Symbolic Knowledge Transfer Approach".
description: The first paper's settings, with GPT-2. They learn little; see the results page.
steps: 10_000
env:
  id: mpe/simple_speaker_listener_v4
zone:
  share: both
gae:
  vectorizer:
    name: language
  hidden: 128
  observations: 10_000
  epochs: 30
model:
  hidden_by_role:
    speaker: [128, 64]
    listener: [256, 128, 64]
  dropout: 0.1
  orthogonal: true
  graph:
    widths: [64, 64, 128]
    heads: 2
    residual: false
    codes: false
    pooling: sum
algorithm:
  name: ddqn
  lr: 5.0e-4
  lr_end: 1
  gamma: 0.99
  grad_clip: 1.0
  reward_clip: 1.41421356
  buffer: 51_200
  batch_size: 128
  warmup: 1_000
  update_every: 5
  tau: 0.01
  target_every: 20  # every 100 steps
  epsilon_end: 0.05
  epsilon_fraction: 0.1
rollout:
  envs: 1
  length: 5
