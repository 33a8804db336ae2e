extends: table2_ours
description: The same with the speaker muted, so that only the zone can carry the goal.
env:
  wrappers: [mute]
