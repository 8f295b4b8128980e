"""stable-baselines3's DQN on CartPole."""

import time

import gymnasium as gym
import torch
from stable_baselines3 import DQN
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor
from timing import serve


def dqn(options, steps, seeds):
    """Return the seconds of training and the greedy return for each seed."""
    torch.set_num_threads(1)
    DQN("MlpPolicy", gym.make("CartPole-v1"), **options).learn(1000)
    results = []
    for seed in range(seeds):
        model = DQN("MlpPolicy", gym.make("CartPole-v1"), seed=seed, **options)
        began = time.perf_counter()
        model.learn(steps)
        seconds = time.perf_counter() - began
        results.append((seconds, evaluate_policy(model, Monitor(gym.make("CartPole-v1")), 10)[0]))
    return results


if __name__ == "__main__":
    serve(dqn)
