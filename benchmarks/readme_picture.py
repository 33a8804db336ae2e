"""Draws the README's picture from the muted runs of benchmarks/learning.py.

python benchmarks/readme_picture.py [RUNS]
"""

import json
import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import bridgezone
from bridgezone.envs.registry import make_env
from bridgezone.storage.run_folder import Run

COLOURS = {"speaker": "tab:orange", "listener": "tab:blue", "graph": "tab:green", "none": "grey"}


def draw_hypergraph(axes, folder):
    policy = bridgezone.load_policy(folder)
    team, experiment = policy.team, policy.experiment
    view = make_env(experiment.env, experiment.zone, 20).reset(range(20))
    # The start in which the two agents are most nearly side by side fits the panel best.
    frames = team.features(view, np.abs(view.zones.offsets[:, 0, 1]).argmin(keepdims=True))
    nodes = team.features.autoencoder.nodes
    edges, points = team.inputs(frames).edges(nodes), frames["points"][0]
    for pair, (_, is_bridge) in zip(edges.edge_index().T.tolist(), edges.features, strict=True):
        style = {"color": COLOURS["graph"], "lw": 2.5} if is_bridge else {"color": "grey", "lw": 1}
        axes.plot(*points[pair].T, zorder=1, **style)
    clouds = np.split(points, np.cumsum(list(nodes.values()))[:-1])
    for role, cloud in zip(nodes, clouds, strict=True):
        axes.scatter(*cloud.T, color=COLOURS[role], zorder=2, label=f"{role}'s observation")
    axes.plot([], [], color=COLOURS["graph"], lw=2.5, label="bridge")
    axes.set(title="Two agents' graphs, joined in their zone", xticks=[], yticks=[])
    axes.set_aspect("equal", adjustable="datalim")
    axes.legend(frameon=False, loc="upper center")


def draw_curves(axes, runs):
    for share, label in (("graph", "sharing the hypergraph"), ("none", "sharing nothing")):
        run = Run.open(runs / f"muted_{share}")
        for seed in run.seeds:
            lines = map(json.loads, run.seed(seed).metrics.read_text().splitlines())
            curve = [(x["env_steps"], x["train/return"]) for x in lines if "train/return" in x]
            axes.plot(
                *np.transpose(curve), color=COLOURS[share], lw=1, label=None if seed else label
            )
    axes.set(title="Muted speaker-listener, 5 seeds", xlabel="env steps", ylabel="training return")
    axes.legend(frameon=False)


if __name__ == "__main__":
    runs = Path(sys.argv[1] if len(sys.argv) > 1 else "runs/learning")
    figure = Figure(figsize=(10, 3.4), layout="constrained")
    left, right = figure.subplots(1, 2)
    draw_hypergraph(left, runs / "muted_graph")
    draw_curves(right, runs)
    figure.savefig(Path(__file__).parents[1] / "docs" / "images" / "bridgezone.png", dpi=90)
