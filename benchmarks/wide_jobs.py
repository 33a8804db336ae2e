"""The jobs that `wide_training` times. Each returns the CPU seconds of its parts."""

import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np

from bridgezone.algorithms.runner import ArrayEnvRunner
from bridgezone.envs.random_actions import random_actions
from bridgezone.envs.registry import make_env
from bridgezone.models.collection import collect
from bridgezone.models.formats import NUMBERS, ObservationReader
from bridgezone.models.pretraining import train
from bridgezone.models.vectorizers import fit_vectorizer
from bridgezone.platform.jobs import job_of
from bridgezone.platform.loading import load_experiment
from bridgezone.platform.plan import make_plan
from bridgezone.platform.pretraining import autoencoder_for

Settings = dict[str, Any]
SWARM = {"env.id": "benchmarks.swarm:Swarm", "model.standardise": False}
LENGTH, UPDATES = 4, 2
# More calls are timed only while they are cheap.
MOST_CALLS, ENOUGH_SECONDS = 5, 0.15


def least_seconds(*parts: Callable[[], object]) -> list[float]:
    """Calls the parts in turn, a few times. Returns the shortest time of each."""
    rounds: list[np.ndarray] = []
    while len(rounds) < 2 or (len(rounds) < MOST_CALLS and np.sum(rounds) < ENOUGH_SECONDS):
        times = [time.process_time()]
        for part in parts:
            part()
            times.append(time.process_time())
        rounds.append(np.diff(times))
    return np.min(rounds, 0).tolist()


class Trainer:
    """The runner and the learner of a seed. A round has `LENGTH` steps and `UPDATES` updates."""

    def __init__(self, settings: Settings) -> None:
        settings = SWARM | {"rollout.envs": 16, "rollout.length": LENGTH} | settings
        steps = settings["rollout.envs"] * settings["rollout.length"]
        usual: Settings = {"steps": 10**9}
        if settings.get("algorithm.name", "ppo").endswith("ppo"):
            usual |= {"algorithm.epochs": 1, "algorithm.minibatches": UPDATES}
        else:
            usual |= {"algorithm.update_every": steps / UPDATES, "algorithm.warmup": 0}
            usual |= {"algorithm.buffer": 2 * steps}
        if settings.get("zone.share") in ("graph", "both"):
            usual |= {"gae.observations": 256, "gae.epochs": 1}
        self.plan = plan = make_plan(load_experiment("basic", usual | settings))
        with tempfile.TemporaryDirectory() as folder:
            if plan.experiment.zone.shares_graph:
                autoencoder_for(plan.experiment, quiet=True).save(folder)
            job = job_of(plan.experiment, plan.roles, plan.state_size, Path(folder))
            family = resolve_name(job.algorithm.algorithm_class)
            config = family.get_default_config().for_job(job, seed=0)
            self.runner = ArrayEnvRunner(config=config, worker_index=0)
            spec = config.get_multi_rl_module_spec()
            self.learner = family.learner_class(config=config, module_spec=spec)
            self.learner.build()
        self.rounds = 0

    def sample(self) -> None:
        self.rollout = self.runner.sample(round_index=self.rounds, exploration=0.1).rollout

    def learn(self) -> None:
        self.learner.learn(self.rollout, self.rounds)
        self.rounds += 1


def training(settings: Settings) -> list[float]:
    """Sampling and learning, of one round."""
    trainer = Trainer(settings)
    return least_seconds(trainer.sample, trainer.learn)


def replay(settings: Settings) -> list[float]:
    """The same with a full buffer, which holds one rollout many times over."""
    trainer = Trainer(settings | {"rollout.envs": 256})
    trainer.sample()
    buffer = trainer.learner.replay
    while buffer.steps.added < buffer.steps.size:
        buffer.add(trainer.rollout)
    return least_seconds(trainer.sample, trainer.learn)


def stepping(settings: Settings) -> list[float]:
    """A reset and a step of the env, with its zones."""
    experiment = load_experiment("basic", SWARM | settings)
    with closing(make_env(experiment.env, experiment.zone, experiment.rollout.envs)) as env:
        seeds = range(env.copies)
        actions = random_actions(env.roles, env.reset(seeds), np.random.default_rng(0))
        return least_seconds(lambda: env.reset(seeds), lambda: env.step(actions))


def pretraining(settings: Settings) -> list[float]:
    """Collecting 2,000 observations, and an epoch on them."""
    usual = {"zone.share": "graph", "gae.observations": 2000, "gae.epochs": 1}
    experiment = load_experiment("basic", SWARM | usual | settings)
    gae, generator, sets = experiment.gae, np.random.default_rng(0), []
    alone = experiment.zone.model_copy(update={"share": "none"})

    def gather() -> None:
        samples = collect(
            lambda copies: make_env(experiment.env, alone, copies),
            gae.observations,
            generator,
            ObservationReader(experiment.model),
        )
        sets[:] = (part.stored() for part in samples.split(generator))

    def fit() -> None:
        vectorizer = fit_vectorizer(gae.vectorizer, (part[NUMBERS] for part in sets[0].values()))
        train(gae, vectorizer, *sets, generator)

    return least_seconds(gather, fit)
