description: "Speed: SAC on continuous speaker-listener, one env, an update every step, no zone."
steps: 5_000
env:
  id: mpe/simple_speaker_listener_v4
  kwargs:
    continuous_actions: true
zone:
  share: none
algorithm:
  name: sac
  gamma: 0.85
  batch_size: 64
  warmup: 100
  update_every: 1
rollout:
  envs: 1
  length: 25
