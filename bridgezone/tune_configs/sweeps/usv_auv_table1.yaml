extends: paper_usv_auv
description: The second paper's Table 1. DDPG, SAC and the scripted pilot, under a planned USV.
sweep:
  metric: sdr
  show: [arps, visits, localization_rmse]
  seeds: 10
  confirm: 0
  arms:
    ddpg: {}
    sac: {algorithm.name: sac}
    # The speed that the reward favours.
    scripted: {algorithm.name: scripted, algorithm.speed: 1.85}
