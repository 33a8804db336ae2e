# These are the AUVs' terms. The learned USV is paid for information in every arm, as its only reward.
extends: usv_auv
description: The second paper's Eq. 12, whole, without its distance term, and without information.
sweep:
  metric: localization_rmse
  mode: min
  show: [sdr, arps, collisions]
  seeds: 5
  confirm: 0
  arms:
    whole: {}
    no_distance: {env.kwargs.reward.distance: 0}
    no_information: {env.kwargs.reward.information: 0}
