description: "Speed: PPO on spread, 256 envs, one shared policy, no zone, two cores."
steps: 1_280_000
env:
  id: mpe/simple_spread_v4
zone:
  share: none
model:
  hidden: [64, 64]
algorithm:
  name: ppo
  epochs: 4
  minibatches: 4
rollout:
  envs: 256
  length: 25
resources:
  cpus: 2
