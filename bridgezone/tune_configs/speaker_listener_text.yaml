extends: speaker_listener
description: Muted speaker-listener whose speaker sees the goal as a sentence.
steps: 50_000
env:
  wrappers: [mute, goal_as_text]
model:
  graph:
    widths: [16]
algorithm:
  update_every: 10
