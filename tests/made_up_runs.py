"""Run folders with made-up results, for reports that need no training."""

from functools import cache

import numpy as np

from bridgezone.platform.loading import dump_experiment, load_experiment
from bridgezone.storage.files import write_bytes
from bridgezone.storage.run_folder import Run


@cache
def _config(preset, overrides):
    experiment = load_experiment(preset, overrides)
    return dump_experiment(experiment), experiment.steps, experiment.evaluation.episodes


def make_run(
    path,
    returns,
    *overrides,
    preset="speaker_listener",
    metrics=None,
    sent=None,
    start=-40.0,
    pace=6,
    points=50,
):
    """`returns` is a list, or a dict by seed. A status in place of a return is an unfinished seed.

    Each curve rises from `start` to its seed's return. `metrics` scale with the seed's number.
    """
    run = Run.at(path)
    config, steps, episodes = _config(preset, overrides)
    write_bytes(run.config, config.encode())
    run.describe({"versions": {"ray": "2.61.0"}, "roles": [{"team": "all"}]})
    entries = {}
    for seed, score in returns.items() if isinstance(returns, dict) else enumerate(returns):
        random, done = np.random.default_rng(seed), not isinstance(score, str)
        own = {name: value * (1 + seed / 100) for name, value in (metrics or {}).items()}
        rate, end = pace * random.uniform(0.6, 1.4), score if done else start / 2
        for point in range(1, 1 + (points if done else points * 2 // 5)):
            level = end + (start - end) * np.exp(-rate * point / points) * (1 - point / points)
            scalars = {"train/return": level + (start - end) / 30 * (1 + random.normal())}
            if point % (points // 5) == 0:
                scalars |= {f"evaluation/{k}": v for k, v in ({"return": level} | own).items()}
            if sent is not None:
                scalars["zone/bytes"] = sent
            run.seed(seed).add_metrics(reached := steps * point // points, scalars)
        entry = {"status": "done" if done else score, "env_steps": reached}
        if done:
            evaluation = {"episodes": episodes, "return": score, "return_by_role": {}} | own
            entry |= {"steps_per_second": 2000 + 100 * random.normal(), "evaluation": evaluation}
        elif score == "failed":
            entry["error"] = "The env gave <b>listener</b> a reward that is NaN."
        entries[seed] = entry
    run.record(entries)
    return run.path
