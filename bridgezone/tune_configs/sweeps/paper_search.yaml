# "Bridging Heterogeneous Agents: A Neuro-Symbolic Knowledge Transfer Approach" chose the settings of
# both its methods by Optuna's TPE, and gives no ranges. These are ours, and each holds its choice.
extends: paper_speaker_listener
description: The first paper's search by TPE, for Double DQN with and without the hypergraph.
evaluation:
  progress_episodes: 200
sweep:
  seeds: 3
  confirm: 10
  trials: 40
  asha: {rungs: 1, reduction: 3}
  arms:
    ddqn: {zone.share: none}
    hypergraph: {}
  search:
    algorithm.lr: {low: 1.0e-4, high: 1.0e-2, log: true}
    algorithm.gamma: {low: 0.7, high: 0.99}
    algorithm.tau: {low: 0.005, high: 0.2, log: true}
    algorithm.target_every: {low: 1, high: 20, log: true, integer: true}
    algorithm.batch_size: [64, 128, 256]
    algorithm.epsilon_end: {low: 0.05, high: 0.5}
    algorithm.epsilon_fraction: {low: 0.1, high: 0.6}
    model.dropout: [0.0, 0.1]
