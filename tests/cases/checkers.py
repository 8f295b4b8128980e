import gymnasium as gym

from cases import Case


def checkers():
    return gym.make("rlsuite/Checkers-v0")


def whole_games(**options):
    return Case(checkers, {"nodes": 100} | options, steps=300, online=False)


AGENTS = {
    "CheckersEngine": [whole_games(), whole_games(evaluator="network", method="td", net_arch=[8])],
    "SamuelPlayer": [whole_games(memory=1024)],
    "Blondie": [whole_games(depth=1, population=4, games=1, net_arch=[4])],
}
ENVS = {"rlsuite/Checkers-v0": [{}, {"start": "random"}]}
