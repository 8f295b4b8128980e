import gymnasium as gym

from cases import Case


def coins():
    return gym.make("rlsuite/Bandit-v0", k=3, horizon=20)


def linear():
    return gym.make("rlsuite/ContextualBandit-v0", k=3, features=4, horizon=20)


PLAIN = "EpsilonGreedy", "Softmax", "GradientBandit", "EXP3", "UCB1", "KLUCB", "Thompson"
AGENTS = {name: [Case(coins)] for name in PLAIN} | {
    "Gittins": [Case(coins, {"gamma": 0.9})],
    "BayesOptimal": [Case(coins, steps=12)],
    "LinUCB": [Case(linear)],
    "LinearThompson": [Case(linear)],
    "LearnerBandit": [Case(linear, {"learner": "tree"}, steps=90)],
}
AGENTS["UCB1"].append(Case(coins, {"window": 50}))
AGENTS["Thompson"].append(Case(coins, {"rewards": "gaussian", "discount": 0.98}))
ENVS = {
    "rlsuite/Bandit-v0": [
        {},
        {"rewards": "gaussian", "drift": 0.1, "switch_every": 3, "horizon": 5},
    ],
    "rlsuite/ContextualBandit-v0": [{}, {"k": 3, "features": 4, "horizon": 5}],
}
