extends: speaker_listener
description: Muted speaker-listener whose speaker sees the goal as a sentence.
steps: 80_000
env:
  wrappers: [mute, goal_as_text]
gae:
  # The colour is in the first few components. The rest are wording, and slow the learning.
  text_nodes: 6
  observations: 10_000
  epochs: 8
model:
  graph:
    widths: [32]
