extends: usv_auv
description: The second paper's method. The USV is planned by log det J, and the AUVs learn by DDPG.
env:
  kwargs:
    usv_control: planned
    objective: logdet
algorithm:
  name: ddpg
