# Table 2 of "Bridging Heterogeneous Agents: A Neuro-Symbolic Knowledge Transfer Approach".
extends: paper_speaker_listener
description: The first paper's Table 2 under its own settings. DQN, Double DQN and the hypergraph.
sweep:
  seeds: 10
  confirm: 0
  arms:
    dqn: {algorithm.name: dqn, zone.share: none}
    ddqn: {zone.share: none}
    hypergraph: {}
