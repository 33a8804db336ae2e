# The return would reward the largest weights, so the data rate is the judge. The task's own weight
# stays 1, since only the ratios matter.
extends: usv_auv
description: A search for the USV/AUV reward's weights, scored by the data rate.
sweep:
  metric: sdr
  show: [localization_rmse, collisions, energy]
  seeds: 3
  trials: 24
  asha: {rungs: 1, reduction: 3}
  search:
    env.kwargs.reward.distance: {low: 0.01, high: 3, log: true}
    env.kwargs.reward.information: {low: 0.01, high: 3, log: true}
    env.kwargs.reward.spacing: {low: 0.05, high: 3, log: true}
    env.kwargs.reward.visit: {low: 0.1, high: 10, log: true}
    env.kwargs.reward.energy: {low: 0, high: 1}
