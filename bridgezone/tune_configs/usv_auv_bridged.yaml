extends: usv_auv
description: One USV and four AUVs share through the hypergraph, over links that fail.
steps: 100_000
env:
  kwargs:
    auvs: 4
    links:
      usv_auv: 0.5
      auv_auv: 0.7
zone:
  share: graph
gae:
  observations: 5_000
  epochs: 15
