"""Optuna's TPE, and ASHA's rule, as functions of what the sweep folder records.

Neither keeps any state, and config N depends only on a fixed set of earlier ones. So a search gives
the same configs on any number of CPUs, and after any interruption.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from bridgezone.platform.sweeps.config import AshaConfig, Range, SweepConfig
from bridgezone.storage.sweep_folder import Config


def results_needed(settings: SweepConfig, number: int) -> int:
    """How many of an arm's first configs must have ended before its config `number` is chosen."""
    return 0 if number < settings.random_trials else max(0, number - settings.parallel + 1)


def propose(
    settings: SweepConfig, arm: str, earlier: Sequence[Config], scores: Mapping[str, float | None]
) -> dict[str, Any]:
    """The values of the arm's next config. `scores` has None for one that failed or was pruned."""
    import optuna
    from optuna.trial import TrialState, create_trial

    space, needed = settings.arms[arm].search, results_needed(settings, len(earlier))
    distributions = {key: _distribution(dimension) for key, dimension in space.items()}
    # Arms draw alike, so that luck at the start favours none.
    seed = int(np.random.SeedSequence([settings.search_seed, len(earlier)]).generate_state(1)[0])
    sampler = (
        optuna.samplers.TPESampler(n_startup_trials=0, seed=seed, constant_liar=True)
        if needed
        else optuna.samplers.RandomSampler(seed)
    )
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(sampler=sampler, direction="maximize")
    optuna.logging.set_verbosity(verbosity)
    for number, config in enumerate(earlier if needed else ()):
        outcome: dict[str, Any]
        if number >= needed:
            outcome = {"state": TrialState.RUNNING}
        elif (score := scores[config.name]) is not None:
            outcome = {"value": settings.sign * score}
        else:
            # A failure counts as pruned before any rung, the worst, so TPE steers away from it.
            rungs = config.rungs if config.pruned_at else ()
            reached = {rung: settings.sign * score for rung, score in enumerate(rungs)}
            outcome = {"state": TrialState.PRUNED, "intermediate_values": reached}
        params = {
            key: value if isinstance(dimension := space[key], Range) else dimension.index(value)
            for key, value in config.values.items()
        }
        study.add_trial(create_trial(params=params, distributions=distributions, **outcome))
    drawn = study.ask(distributions).params
    return {
        key: dimension.rounded(drawn[key])
        if isinstance(dimension, Range)
        else dimension[drawn[key]]
        for key, dimension in space.items()
    }


def _distribution(dimension: Range | list[Any]) -> Any:
    from optuna import distributions

    if not isinstance(dimension, Range):
        # By index, since a choice may be a list or a mapping.
        return distributions.CategoricalDistribution(range(len(dimension)))
    if dimension.integer:
        return distributions.IntDistribution(int(dimension.low), int(dimension.high), dimension.log)
    return distributions.FloatDistribution(dimension.low, dimension.high, dimension.log)


def rung_steps(asha: AshaConfig, steps: int) -> list[int]:
    """The env steps after which a config is judged."""
    return [math.ceil(steps / asha.reduction**left) for left in range(asha.rungs, 0, -1)]


def goes_on(score: float, rivals: Sequence[float], reduction: int) -> bool:
    """Whether it is in the best 1 in `reduction` at a rung. More is better, and a tie goes on."""
    better = sum(rival > score for rival in rivals)
    return better < math.ceil((len(rivals) + 1) / reduction)
