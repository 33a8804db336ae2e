"""Makes a sweep's run folders. Runs that can share an autoencoder do."""

from itertools import islice

from bridgezone.platform.config import Experiment
from bridgezone.platform.entries import Builder
from bridgezone.platform.loading import experiment_dict, load_experiment
from bridgezone.platform.plan import make_plan
from bridgezone.platform.pretraining import Savable
from bridgezone.platform.runs import NewRun, prepare_run
from bridgezone.platform.sweeps import search
from bridgezone.platform.sweeps.config import SweepConfig
from bridgezone.platform.sweeps.design import Design
from bridgezone.platform.sweeps.points import Candidate, blaming, candidate_at, numbered
from bridgezone.storage.autoencoders import SavedAutoencoder
from bridgezone.storage.run_folder import Run, creating
from bridgezone.storage.sweep_folder import Config, Sweep


def first_candidates(design: Design) -> list[Candidate]:
    """Every config of the grids, and the first of each search."""
    first = design.fixed()
    for arm in design.declared.arms:
        if design.settings.arms[arm.name].search:
            values = search.propose(design.settings, arm.name, [], {})
            point = {key: Builder().from_python(values[key], "the search") for key in values}
            first.append(candidate_at(design.declared, arm, point, numbered(arm.name, 0)))
    return first


def prepare_first_runs(design: Design, *, quiet: bool) -> list[tuple[Config, NewRun]]:
    """Trains their autoencoders. Nothing is written."""
    autoencoders: dict[str | None, Savable | None] = {}
    prepared = []
    for config, experiment in first_candidates(design):
        with blaming(design.declared, config):
            if (key := _autoencoder_key(experiment)) and key in autoencoders:
                new = NewRun(make_plan(experiment), autoencoders[key])
            else:
                new = prepare_run(experiment, quiet=quiet)
        autoencoders[key] = new.autoencoder
        prepared.append((config, new))
    return prepared


def begin(sweep: Sweep, settings: SweepConfig, prepared: list[tuple[Config, NewRun]]) -> None:
    sweep.settings, sweep.configs = settings.as_record(), [config for config, _ in prepared]
    with creating(sweep.path):
        # What an attempt that was cut short has left must not pass for this sweep's runs.
        for stale in sweep.path.glob("*/run.json"):
            stale.unlink()
        for config, new in prepared:
            new.write(sweep.run(config.name), settings.seed_list)
        sweep.save()


def make_later_run(
    sweep: Sweep, config: Config, seeds: list[int], loaded: dict[Run, Experiment]
) -> Experiment:
    """From a run that the sweep has, so that later edits to the user's files do not reach it.

    `loaded` keeps those runs' experiments, since parsing YAML is most of what a new run costs.
    """
    source = sweep.run(config.confirms or sweep.tried(config.arm)[0].name)
    if source not in loaded:
        loaded[source] = load_experiment(source.config)
    experiment = original = loaded[source]
    if not config.confirms:
        experiment = load_experiment(experiment_dict(original), config.values)
    if (key := _autoencoder_key(experiment)) and key == _autoencoder_key(original):
        autoencoder = SavedAutoencoder.read(source.autoencoder)
        new = NewRun(make_plan(experiment), autoencoder)
    else:
        new = prepare_run(experiment, quiet=True)
    new.write(sweep.run(config.name), seeds)
    return experiment


def learning_experiments(sweep: Sweep) -> list[Experiment]:
    """One for each arm that learns. Only a grid can mix the pilot with learners in one arm."""
    found: list[Experiment] = []
    for arm in sweep.settings["arms"]:
        runs = (sweep.run(config.name) for config in sweep.tried(arm))
        experiments = (load_experiment(run.config) for run in runs if run.exists())
        found += islice((each for each in experiments if each.algorithm.name != "scripted"), 1)
    return found


def _autoencoder_key(experiment: Experiment) -> str | None:
    """Envs that differ but give the same observations still meet in the autoencoders' cache."""
    if experiment.warm_start or not experiment.sharing.shares_graph:
        return None
    return experiment.model_dump_json(include={"env", "gae"})
