description: A learned USV locates two learned AUVs as they collect seabed data. SAC, no sharing.
steps: 200_000
env:
  id: bridgezone/usv_auv_v0
zone:
  share: none
model:
  hidden: [64, 64]
algorithm:
  name: sac
  lr: 2.0e-3
  gamma: 0.9
  warmup: 5_000
  update_every: 25
rollout:
  envs: 50
  length: 10
evaluation:
  episodes: 200
  progress_episodes: 10
