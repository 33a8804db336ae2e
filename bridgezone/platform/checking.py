"""What `bridgezone check` prints. It is valid as an experiment: the findings are comments."""

from gymnasium import spaces

from bridgezone.platform.config import Experiment
from bridgezone.platform.loading import dump_experiment
from bridgezone.platform.plan import action_kind, make_plan

BACKENDS = {"batched": "a batched env", "pettingzoo": "copies of the PettingZoo env"}


def describe_plan(experiment: Experiment) -> str:
    plan = make_plan(experiment)
    findings = [f"Env: {plan.experiment.env.id}, stepped as {BACKENDS[plan.backend]}"]
    for role in plan.roles:
        space = role.action_space
        size = space.n if isinstance(space, spaces.Discrete) else space.shape[0]
        findings.append(
            f"Role {role.name} ({', '.join(role.agents)}): "
            f"{role.channels} channels, {size} {action_kind(space)} actions"
        )
    if experiment.algorithm.name != "scripted":
        rollout = experiment.rollout
        rounds = -(-experiment.steps // rollout.steps)
        findings += [
            f"Rounds: {rounds:,}, of {rollout.steps:,} env steps each",
            f"CPUs for each seed: {1 + rollout.runners} (1 to learn + {rollout.runners} runners)",
        ]
    comments = "\n".join(f"# {line}" for line in "\n".join(findings).splitlines())
    return f"{dump_experiment(plan.experiment)}\n{comments}"
