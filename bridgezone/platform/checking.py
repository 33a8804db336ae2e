"""What `bridgezone check` prints. It is valid as an experiment: the findings are comments."""

from gymnasium import spaces

from bridgezone.errors import InputError
from bridgezone.platform.config import Experiment
from bridgezone.platform.loading import dump_experiment
from bridgezone.platform.plan import action_kind, make_plan
from bridgezone.platform.resources import needs_of, require_fit_here

BACKENDS = {"batched": "a batched env", "pettingzoo": "copies of the PettingZoo env"}


def describe_plan(experiment: Experiment) -> str:
    plan = make_plan(experiment)
    findings = [f"Env: {plan.experiment.env.id}, stepped as {BACKENDS[plan.backend]}"]
    for role in plan.roles:
        space = role.action_space
        findings.append(
            f"Role {role.name} ({', '.join(role.agents)}): "
            f"{role.channels} channels, {spaces.flatdim(space)} {action_kind(space)} actions"
        )
    if experiment.algorithm.name != "scripted":
        rollout = experiment.rollout
        rounds = rollout.rounds_for(experiment.steps)
        needs = needs_of(experiment, plan.roles, state_size=plan.state_size)
        findings += [
            f"Rounds: {rounds:,}, of {rollout.steps:,} env steps each",
            f"Each seed: {needs.describe_cpus()}",
        ]
        if needs.replay_bytes:
            findings.append(f"Replay buffer: at least {needs.replay_bytes / 1e6:,.0f} MB")
        findings.append(f"Arrays in all: at least {sum(needs.uses.values()) / 1e6:,.0f} MB")
        try:
            require_fit_here(experiment, plan.roles, plan.state_size)
        except InputError as error:
            findings.append(f"It needs a cluster: {error}")
    comments = "\n".join(f"# {line}" for line in "\n".join(findings).splitlines())
    return f"{dump_experiment(plan.experiment)}\n{comments}"
