description: PPO with no sharing, for any env. Give it env.id.
steps: 100_000
env: {}
zone:
  share: none
model:
  standardise: true
algorithm:
  name: ppo
  gamma: 0.98
rollout:
  envs: 8
  length: 64
evaluation:
  episodes: 50
  progress_episodes: 4
