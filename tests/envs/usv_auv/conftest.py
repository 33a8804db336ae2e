import pytest

from bridgezone.envs.usv_auv import ScriptedPilot, UsvAuvEnv


@pytest.fixture(scope="session")
def fly():
    """Yields (env, step) for each step of the scripted pilot."""

    def fly(seeds, steps, speed=1.7, **kwargs):
        env = UsvAuvEnv(len(seeds), **kwargs)
        pilot = ScriptedPilot(env.config, speed)
        view = env.reset(seeds)
        for _ in range(steps):
            step = env.step(pilot.act(view.observations))
            view = step.view
            yield env, step

    return fly


@pytest.fixture(scope="session")
def mean_metrics(fly):
    """Over whole episodes of the scripted pilot, with `return` among them."""

    def mean_metrics(episodes, speed=1.7, **kwargs):
        total = 0
        for _, step in fly(range(episodes), 1000, speed, **kwargs):
            total += step.outcome.rewards.mean()
        assert step.outcome.done.all()
        return {"return": total} | {key: x.mean() for key, x in step.outcome.metrics.items()}

    return mean_metrics
