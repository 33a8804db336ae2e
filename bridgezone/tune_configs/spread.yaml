description: Three agents cover three landmarks. Each sees all, so PPO learns with no sharing.
steps: 3_000_000
env:
  id: mpe/simple_spread_v4
zone:
  share: none
algorithm:
  name: ppo
  lr: 2.0e-3
  gamma: 0.9
  minibatches: 8
rollout:
  envs: 256
  length: 25
