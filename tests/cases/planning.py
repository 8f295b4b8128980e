import gymnasium as gym

from cases import Case


def sensed_rooms():
    return gym.make("rlsuite/Grid-v0", observation="sensors", slip=0.1, max_episode_steps=40)


def river():
    return gym.make("rlsuite/FiniteMDP-v0", mdp="river_swim", max_episode_steps=30)


AGENTS = {
    "QMDP": [Case(sensed_rooms, steps=100)],
    "BackwardInduction": [Case(river, steps=100)],
}
ENVS = {
    "rlsuite/FiniteMDP-v0": [{}, {"mdp": "maximisation_bias"}],
    "rlsuite/Grid-v0": [
        {},
        {"layout": "russell_norvig", "moves": 8},
        {"layout": "blocking", "change_step": 10},
        {"layout": "dyna_maze", "observation": "coordinates"},
        {"layout": "russell_norvig", "observation": "sensors"},
    ],
    "rlsuite/Racetrack-v0": [{"track": "corner"}],
}
