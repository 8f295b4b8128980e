import gymnasium as gym

from cases import Case


def masked_robot():
    return gym.make("rlsuite/FiniteMDP-v0", max_episode_steps=20)


AGENTS = {name: [Case(), Case(masked_robot)] for name in ("QLearning", "DynaQ", "RandomAgent")}
ENVS = {"rlsuite/Grid-v0": [{}, {"layout": "russell_norvig", "moves": 8}]}
