"""An IPPO on JaxMARL's spread, with each whole round compiled as one function.

JaxMARL's package has envs but no algorithms, so this IPPO is ours.
"""

from functools import partial
from itertools import count

import flax.linen as nn
import jax
import jax.numpy as jnp
import jaxmarl
import optax
from flax.training.train_state import TrainState

from benchmarks.sides import Stopwatch, given_work

# It ends an episode one step after `max_steps`, so these episodes have mpe2's 25.
ENV = jaxmarl.make("MPE_simple_spread_v3", max_steps=24)
ACTIONS = ENV.action_space(ENV.agents[0]).n


class ActorAndCritic(nn.Module):
    hidden: tuple[int, ...]

    @nn.compact
    def __call__(self, observations):
        def mlp(outputs):
            x = observations
            for width in self.hidden:
                x = nn.relu(nn.Dense(width)(x))
            return nn.Dense(outputs)(x)

        return nn.log_softmax(mlp(ACTIONS)), mlp(1)[:, 0]


def rows(by_agent):
    return jnp.concatenate([by_agent[agent] for agent in ENV.agents])


def chosen(log_probs, actions):
    return (log_probs * jax.nn.one_hot(actions, ACTIONS)).sum(-1)


def sample(work, learner, envs, key):
    """Returns the envs, the round's rows to learn from, and the return of a round's rewards."""
    gamma, decay = work.algorithm["gamma"], work.algorithm["gae_lambda"]

    def step(envs, key):
        (observations, states), (action_key, env_key) = envs, jax.random.split(key)
        observations = rows(observations)
        log_probs, values = learner.apply_fn(learner.params, observations)
        actions = jax.random.categorical(action_key, log_probs)
        by_agent = dict(zip(ENV.agents, actions.reshape(work.agents, -1), strict=True))
        keys = jax.random.split(env_key, work.envs)
        following, states, rewards, dones, _ = jax.vmap(ENV.step)(keys, states, by_agent)
        made = (observations, actions, chosen(log_probs, actions))
        return (following, states), (made, values, rows(rewards), 1.0 - rows(dones))

    def back(later, now):
        (advantage, next_value), (value, reward, goes_on) = later, now
        advantage = reward - value + gamma * goes_on * (next_value + decay * advantage)
        return (advantage, value), advantage

    envs, (made, values, rewards, goes_on) = jax.lax.scan(
        step, envs, jax.random.split(key, work.length)
    )
    _, last = learner.apply_fn(learner.params, rows(envs[0]))
    _, advantages = jax.lax.scan(
        back, (jnp.zeros_like(last), last), (values, rewards, goes_on), reverse=True
    )
    standardised = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    batch = tuple(jax.lax.collapse(x, 0, 2) for x in (*made, standardised, advantages + values))
    return envs, batch, rewards.sum(0).mean()


def learn(settings, learner, batch, key):
    def loss(params, observations, actions, old_log_probs, advantages, returns):
        log_probs, values = learner.apply_fn(params, observations)
        ratios = jnp.exp(chosen(log_probs, actions) - old_log_probs)
        clipped = ratios.clip(1 - settings["clip"], 1 + settings["clip"])
        gain = jnp.minimum(ratios * advantages, clipped * advantages).mean()
        entropy = -(jnp.exp(log_probs) * log_probs).sum(-1).mean()
        error = jnp.square(values - returns).mean()
        return settings["value_weight"] * error - gain - settings["entropy"] * entropy

    def update(learner, picked):
        gradients = jax.grad(loss)(learner.params, *(column[picked] for column in batch))
        return learner.apply_gradients(grads=gradients), len(picked)

    shuffle = partial(jax.random.permutation, x=len(batch[0]))
    orders = jax.vmap(shuffle)(jax.random.split(key, settings["epochs"]))
    minibatches = orders.reshape(settings["epochs"] * settings["minibatches"], -1)
    learner, sizes = jax.lax.scan(update, learner, minibatches)
    return learner, sizes.sum()


def main():
    work = given_work()
    settings = work.algorithm
    key, env_key, network_key = jax.random.split(jax.random.key(work.seed), 3)
    envs = jax.jit(jax.vmap(ENV.reset))(jax.random.split(env_key, work.envs))
    network = ActorAndCritic(tuple(work.hidden))
    learner = TrainState.create(
        apply_fn=network.apply,
        params=jax.jit(network.init)(network_key, rows(envs[0])),
        tx=optax.chain(
            optax.clip_by_global_norm(settings["grad_clip"]), optax.adam(settings["lr"])
        ),
    )

    @jax.jit
    def one_round(learner, envs, key):
        key, sample_key, learn_key = jax.random.split(key, 3)
        envs, batch, episode_return = sample(work, learner, envs, sample_key)
        learner, transitions = learn(settings, learner, batch, learn_key)
        return (learner, envs, key), transitions, episode_return

    # Without weak types, which would make the second round compile again.
    carried = (*jax.tree.map(lambda x: jnp.array(x, jnp.result_type(x)), (learner, envs)), key)
    watch, learned = Stopwatch(work.seconds), 0
    for rounds in count(1):
        carried, transitions, episode_return = one_round(*carried)
        learned += int(transitions)
        steps = rounds * work.envs * work.length
        if watch.lap(steps, learned):
            break
    assert one_round._cache_size() == 1, "A compilation fell within the time."
    watch.report(f"training return {episode_return:.1f} after {steps:,} steps")


if __name__ == "__main__":
    main()
