description: "Speed: DQN on speaker-listener, one env, an update every 5 steps, no zone."
steps: 20_000
env:
  id: mpe/simple_speaker_listener_v4
zone:
  share: none
algorithm:
  name: dqn
  gamma: 0.85
  batch_size: 128
  warmup: 200
  update_every: 5
rollout:
  envs: 1
  length: 25
