"""Ray never starts in its unsafe way here: `ray.init` is replaced wherever it could."""

import os
import subprocess
import sys
import textwrap

SWITCH = "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"


def run_fresh(script, tmp_path, **variables):
    """In a process that has not been told to keep Ray on loopback."""
    environment = {k: v for k, v in os.environ.items() if k not in (SWITCH, "RAY_ADDRESS")}
    result = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(script)],
        cwd=tmp_path,
        env=environment | variables,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    return result.stdout.split()


def test_a_local_start_is_on_loopback_with_a_private_home(tmp_path):
    script = f"""
        import os, pathlib, sys
        import bridgezone
        from bridgezone.platform import ray_start, training
        assert "{SWITCH}" not in os.environ and "ray" not in sys.modules
        home = os.environ["HOME"]

        def start(cpus, real=ray_start._start_local):
            import ray
            def init(**options):
                print(ray._private.ray_constants.ENABLE_RAY_CLUSTER, options["address"])
                workers = options["runtime_env"]["env_vars"]
                print(os.environ["HOME"] != home, workers["HOME"] == home)
                print((pathlib.Path.home() / "ray_bootstrap_config.yaml").read_text())
            ray.init = init
            real(cpus)

        ray_start._start_local = start
        with ray_start.ray_session():
            print(os.environ["HOME"] == home)
        print("{SWITCH}" in os.environ)
    """
    assert run_fresh(script, tmp_path) == ["False", "local", "True", "True", "{}", "True", "False"]


def test_a_named_cluster_is_left_as_it_is(tmp_path):
    script = """
        import ray
        from bridgezone.platform.ray_start import ray_session
        ray.init = lambda **options: print(*sorted(options))
        with ray_session():
            print(ray._private.ray_constants.ENABLE_RAY_CLUSTER)
    """
    printed = run_fresh(script, tmp_path, RAY_ADDRESS="127.0.0.1:1")
    assert printed == ["log_to_driver", "logging_level", "runtime_env", "True"]


def test_after_a_plain_import_of_ray_training_moves_to_a_child_process(tmp_path):
    script = """
        import ray
        import bridgezone

        def refuse(*args, **options):
            raise AssertionError("Ray was started in the process that imported it")

        ray.init = refuse
        settings = ["steps=6400", "evaluation.episodes=1", "evaluation.progress_episodes=1"]
        run = bridgezone.train("spread", overrides=settings, quiet=True)
        print(run.seeds[0]["status"], run.path.parent.name)
    """
    assert run_fresh(script, tmp_path) == ["done", "runs"]


def test_building_an_algorithm_never_starts_ray(tmp_path):
    script = """
        import ray
        from bridgezone.algorithms.on_policy import OnPolicy

        ray.init = lambda **options: print("started")
        try:
            OnPolicy()
        except RuntimeError as error:
            print("ray_session" in str(error))
    """
    assert run_fresh(script, tmp_path, **{SWITCH: "0"}) == ["True"]
