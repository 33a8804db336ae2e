"""Evaluates the scripted pilot on your own survey, and draws it. Nothing is trained.

python examples/draw_mission.py
"""

from matplotlib.image import imsave

import bridgezone
from bridgezone.envs import usv_auv_v0

mission = {
    "usv_control": "planned",
    "max_cycles": 300,
    "nodes": {"positions": [[30, 40], [60, 160], [110, 90], [150, 30], [170, 150]]},
    "auv": {"launch": [[20, 20], [180, 180]]},
}
settings = {"algorithm.name": "scripted", "evaluation.episodes": 20, "env.kwargs": mission}
run = bridgezone.train("usv_auv", overrides=settings)
print(run.summary["seeds"]["0"]["evaluation"])

policy = bridgezone.load_policy(run.path)
env = policy.wrap(usv_auv_v0.parallel_env(render_mode="rgb_array", **mission))
observations, _ = env.reset(seed=0)
policy.reset()
while env.agents:
    observations, *_ = env.step(policy.act(observations))
imsave(run.path / "mission.png", env.render())
print(f"Drawn in {run.path / 'mission.png'}")
