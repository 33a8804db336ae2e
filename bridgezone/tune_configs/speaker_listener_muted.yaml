extends: speaker_listener
description: The speaker's message is always blank, so only the zone can carry the goal.
env:
  wrappers: [mute]
