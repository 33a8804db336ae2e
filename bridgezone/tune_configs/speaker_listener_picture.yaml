extends: speaker_listener_text
description: Muted speaker-listener whose speaker sees the goal as a picture.
env:
  wrappers: [mute, goal_as_picture]
gae:
  image_nodes: 4
