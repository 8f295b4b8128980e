"""The study of step sizes on the 19-state walk that figures 7.2 and 12.6 share."""

import gymnasium as gym
import numpy as np

from rlsuite import plot

STEP_SIZES = (0.025, *np.arange(1, 21) / 20)


def step_size_study(figure, learner, option, settings, runs):
    """Plot the mean error in the first 10 episodes against the step size, for each setting."""
    env = gym.make("rlsuite/FiniteMDP-v0", mdp="random_walk_19", max_episode_steps=-1)
    ax, symbol, numbers = figure.subplots(), option.replace("lam", "λ"), {}
    for number, setting in enumerate(settings):
        alphas, errors = [0.0], [learner(env, gamma=1).error]
        for alpha in STEP_SIZES:
            options = {option: setting, "gamma": 1, "step_size": alpha, "track_error": True}
            agents = (learner(env, seed=seed, **options) for seed in range(runs))
            alphas.append(alpha)
            errors.append(np.mean([agent.learn(episodes=10).errors for agent in agents]))
            if errors[-1] > 0.56:  # The curve has left the picture.
                break
        ax.plot(alphas, errors, label=f"{symbol} = {setting}", **plot.style(number))
        numbers[f"{symbol} = {setting}: lowest error"] = min(errors), None
    ax.set(xlim=(0, 1), ylim=(0.25, 0.55))
    plot.finish(ax, "step size", "RMS error in the first 10 episodes")
    return numbers
