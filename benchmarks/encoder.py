"""The paper's GATv2 stack, forward and backward, beside PyG's `GATv2Conv` with the same weights.

    python -m benchmarks.encoder

The batch is 128 of speaker-listener's hypergraphs. The two take turns on one thread, with the
allocator settings that a trial has. Each figure is the median of its passes.
"""

import os
import statistics
import sys
import time

import numpy as np
import torch
from torch_geometric.nn import GATv2Conv

from benchmarks.wide_jobs import Trainer
from bridgezone.models.features import take
from bridgezone.platform.ray_start import WORKER_TUNING

PASSES = 100
STACKS = {
    "The paper's: 64, 64, 128, two heads": {"widths": [64, 64, 128], "heads": 2},
    "The default: 32, 32": {"widths": [32, 32], "heads": 1},
}


def plain_twin(layer):
    twin = GATv2Conv(
        layer.lin_l.in_features,
        layer.out_channels,
        layer.heads,
        add_self_loops=False,
        edge_dim=layer.edge_dim,
    )
    twin.load_state_dict(layer.state_dict())
    return twin


def gradients(layers, x, *graph):
    for layer in layers:
        x = layer(x, *graph).relu()
    return torch.autograd.grad(x.mean(), list(layers.parameters()))


def compare(stack):
    task = {"env.id": "mpe/simple_speaker_listener_v4", "zone.share": "graph"}
    settings = {f"model.graph.{key}": value for key, value in stack.items()}
    trainer = Trainer(task | settings | {"rollout.envs": 128})
    trainer.sample()
    team = trainer.learner.team
    encoder = team.networks["listener"].encoder.branches["graph"].hypergraph
    inputs = team.inputs(take(trainer.rollout.frames, np.arange(128)))
    x, edges = encoder.node_features(inputs), inputs.edges(encoder.nodes)
    plain = torch.nn.ModuleList(map(plain_twin, encoder.layers))
    sides = (encoder.layers, x, edges), (plain, x, *edges.on(x.device))
    torch.testing.assert_close(*(gradients(*side) for side in sides), atol=1e-5, rtol=1e-3)
    seconds = [], []
    for _ in range(PASSES):
        for side, times in zip(sides, seconds, strict=True):
            started = time.perf_counter()
            gradients(*side)
            times.append(time.perf_counter() - started)
    return [1000 * statistics.median(times) for times in seconds]


def main():
    if not os.environ.items() >= WORKER_TUNING.items():
        os.execve(sys.executable, sys.orig_argv, os.environ | WORKER_TUNING)
    torch.set_num_threads(1)
    print("| Layers | Ours, ms | `GATv2Conv`, ms | Ratio |\n|---|---|---|---|")
    for name, stack in STACKS.items():
        ours, plain = compare(stack)
        print(f"| {name} | {ours:.2f} | {plain:.2f} | {plain / ours:.1f} |")


if __name__ == "__main__":
    main()
