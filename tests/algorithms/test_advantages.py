import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from bridgezone.algorithms.on_policy import estimate_advantages
from bridgezone.algorithms.rollout import link


@given(st.integers(0, 2**32 - 1))
def test_advantages_equal_the_sum_that_defines_them(seed):
    generator = np.random.default_rng(seed)
    times, envs, agents, gamma, decay = 12, 2, 3, 0.9, 0.8
    deciding = generator.random((times + 1, envs, agents)) < 0.6
    done = generator.random((times, envs)) < 0.2
    terminated = done[..., None] & (generator.random((times, envs, agents)) < 0.5)
    rewards = generator.normal(size=terminated.shape).astype(np.float32)
    origin = np.arange(times * envs).reshape(times, envs)
    after = np.where(done, origin + (times + 1) * envs, origin + envs)
    values = generator.normal(size=(after.max() + envs + 1, agents)).astype(np.float32)

    linked = link(deciding[:-1], deciding[1:] | done[..., None], after, rewards, terminated)
    following, sums, ends = (array.reshape(-1, agents) for array in linked)
    ours = estimate_advantages(values, origin.ravel(), following, sums, ends, gamma, decay)

    for start, env, agent in np.argwhere(deciding[:-1]):
        total, weight, decided, earned = 0.0, 1.0, start, 0.0
        for time in range(start, times):
            earned += rewards[time, env, agent]
            if done[time, env] or deciding[time + 1, env, agent]:
                future = 0 if terminated[time, env, agent] else values[after[time, env], agent]
                total += weight * (earned + gamma * future - values[origin[decided, env], agent])
                weight, decided, earned = weight * gamma * decay, time + 1, 0.0
            if done[time, env]:
                break
        assert np.isclose(ours[origin[start, env], agent], total, atol=1e-4)
