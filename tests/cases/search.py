import gymnasium as gym

from cases import Case
from cases.tabular import masked_robot

SMALL = {"population": 4, "episodes": 1, "trial_episodes": 2}
LAYERS = {"batch_size": 8, "policy_kwargs": {"net_arch": [8]}}
ON_POLICY = LAYERS | {"n_steps": 16, "n_epochs": 2}
OFF_POLICY = LAYERS | {"learning_starts": 16, "buffer_size": 32}


def cart_pole():
    return gym.make("CartPole-v1", max_episode_steps=30)


def pendulum():
    return gym.make("Pendulum-v1", max_episode_steps=20)


AGENTS = {
    "GeneticAlgorithm": [Case(options=SMALL | {"tournament": 2})],
    "EvolutionStrategy": [Case(masked_robot, SMALL)],
    "CMAES": [Case(options=SMALL), Case(pendulum, SMALL), Case(options=SMALL | {"diagonal": True})],
    "CrossEntropy": [Case(cart_pole, SMALL)],
    "GeneticProgramming": [Case(cart_pole, SMALL)],
    "sb3.PPO": [
        Case(masked_robot, ON_POLICY, 40, online=False),
        Case(pendulum, ON_POLICY | {"normalize": True}, 40, online=False),
    ],
    "sb3.A2C": [Case(options={"n_envs": 2}, steps=40, online=False)],
    "sb3.MaskablePPO": [Case(masked_robot, ON_POLICY, 40, online=False)],
    "sb3.DQN": [Case(masked_robot, OFF_POLICY, 40, online=False)],
    "sb3.SAC": [Case(pendulum, OFF_POLICY, 24, online=False)],
}
