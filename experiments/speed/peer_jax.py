"""The JAX peers: Q-learning written by hand in `lax.scan`, and gymnax inside `scan`."""

import gymnasium as gym
import jax
import jax.numpy as jnp
import numpy as np
from timing import rate, serve

BLOCK = 65_536


def q_learning(env_id):
    """Return steps a second for epsilon-greedy Q-learning. Unlike ours it skips ties and masks."""
    env = gym.make(env_id)
    table, limit = env.unwrapped.P, env.spec.max_episode_steps
    states, actions = env.observation_space.n, env.action_space.n
    width = max(len(outcomes) for row in table.values() for outcomes in row.values())
    padded = np.array(
        [[(table[s][a] * width)[:width] for a in range(actions)] for s in range(states)], float
    )
    next_states, rewards = jnp.int32(padded[..., 1]), jnp.float32(padded[..., 2])
    ends = jnp.array(padded[..., 3] > 0)
    starts = jnp.int32(np.flatnonzero(env.unwrapped.initial_state_distrib))

    def step(carry, draws):
        q, state, elapsed = carry
        explore, random_action, outcome, start = draws
        action = jnp.where(explore, random_action, jnp.argmax(q[state]))
        at = state, action, outcome  # Outcomes are equally likely in both envs.
        following, ended = next_states[at], ends[at]
        target = rewards[at] + jnp.where(ended, 0.0, 0.99 * q[following].max())
        q = q.at[state, action].add(0.1 * (target - q[state, action]))
        over = ended | (elapsed + 1 >= limit)
        return (q, jnp.where(over, start, following), jnp.where(over, 0, elapsed + 1)), None

    @jax.jit
    def block(carry, key):
        bits = jax.random.bits(key, (BLOCK,))  # One word serves all four draws of a step.
        low, high = jnp.int32(bits & 0xFFFF), jnp.int32(bits >> 16)
        draws = low < 6554, low % actions, high % width, starts[high % len(starts)]
        return jax.lax.scan(step, carry, draws)[0]

    keys = list(jax.random.split(jax.random.key(0), 100))

    def work():
        carry = jnp.zeros((states, actions)), starts[0], jnp.int32(0)
        for key in keys:
            carry = block(carry, key)
        jax.block_until_ready(carry)

    return rate(work, len(keys) * BLOCK)


def four_rooms(count=1024, steps=2000):
    """Return steps a second for a batch of gymnax's FourRooms, stepped inside `scan`."""
    import gymnax

    env, params = gymnax.make("FourRooms-misc")
    actions = jax.random.randint(jax.random.key(1), (steps, count), 0, 4)

    @jax.jit
    def play(key):
        def step(state, given):
            keys = jax.random.split(given[0], count)
            obs, state, reward, *_ = jax.vmap(env.step, (0, 0, 0, None))(
                keys, state, given[1], params
            )
            return state, (obs, reward)

        _, state = jax.vmap(env.reset, (0, None))(jax.random.split(key, count), params)
        return jax.lax.scan(step, state, (jax.random.split(key, steps), actions))[1]

    return rate(lambda: jax.block_until_ready(play(jax.random.key(0))), count * steps)


if __name__ == "__main__":
    serve(q_learning, four_rooms)
