import gymnasium as gym

from cases import Case
from cases.tabular import masked_robot


def coordinate_grid(observation="coordinates"):
    options = {"layout": "russell_norvig", "observation": observation}
    return gym.make("rlsuite/Grid-v0", max_episode_steps=30, **options)


FEW_TREES = {"learner": {"name": "extra_trees", "n_estimators": 3}, "refit_every": 70}
AGENTS = {
    "LinearSarsa": [Case(coordinate_grid)],
    "LinearQLearning": [Case(coordinate_grid, {"features": "fourier"})],
    "LinearActorCritic": [Case(masked_robot)],
    "LSPI": [Case(coordinate_grid, steps=200), Case(masked_robot, steps=200)],
    "FittedQ": [
        Case(coordinate_grid, FEW_TREES | {"buffer_size": 150}, 200),
        Case(masked_robot, {"learner": "least_squares", "iterations": 2, "refit_every": 70}, 200),
    ],
    "DQN": [Case(masked_robot, {"learning_starts": 50, "buffer_size": 700, "net_arch": [16]})],
    "Imitation": [Case(steps=200), Case(masked_robot, {"learner": "logistic"}, 200)],
    "Encoded": [
        Case(coordinate_grid, {"samples": 100, "encoder": {"name": "kmeans", "n_clusters": 6}})
    ],
}
