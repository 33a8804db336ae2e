import os

# Ray reads this once, on import. It keeps a local Ray on the loopback address.
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
os.environ["SDL_VIDEODRIVER"] = "dummy"
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
os.environ["OMP_NUM_THREADS"] = "1"

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def private_cache(tmp_path_factory):
    os.environ["BRIDGEZONE_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def local_ray(tmp_path_factory, private_cache):
    """One Ray for the tests that share it, with enough logical CPUs for remote runners."""
    from bridgezone.platform.ray_start import ray_session

    with ray_session(cpus=4), pytest.MonkeyPatch.context() as patch:
        # An Algorithm built outside Tune makes a folder here, by default in the user's home.
        results = str(tmp_path_factory.mktemp("ray_results"))
        patch.setattr("ray.tune.trainable.trainable.DEFAULT_STORAGE_PATH", results)
        yield


@pytest.fixture
def build_algorithm(local_ray, tmp_path):
    """Builds the RLlib Algorithm of an experiment in this process, without Tune."""
    from pkgutil import resolve_name

    from bridgezone.platform.jobs import job_of
    from bridgezone.platform.loading import load_experiment
    from bridgezone.platform.plan import make_plan
    from bridgezone.platform.pretraining import autoencoder_for

    built = []

    def build(source, overrides=(), seed=0, **workers):
        plan = make_plan(load_experiment(source, overrides))
        folder = tmp_path / f"autoencoder_{len(built)}"
        if plan.experiment.zone.shares_graph:
            autoencoder_for(plan.experiment, quiet=True).save(folder)
        job = job_of(plan.experiment, plan.roles, plan.state_size, folder)
        config = resolve_name(job.algorithm.algorithm_class).get_default_config()
        built.append(config.for_job(job, seed=seed, **workers).build_algo())
        return built[-1]

    yield build
    for algorithm in built:
        algorithm.stop()
