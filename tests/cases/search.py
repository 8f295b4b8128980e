import gymnasium as gym

from cases import Case
from cases.tabular import masked_robot

SMALL = {"population": 4, "episodes": 1, "trial_episodes": 2}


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
}
