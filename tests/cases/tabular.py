import gymnasium as gym

from cases import Case


def masked_robot():
    return gym.make("rlsuite/FiniteMDP-v0", max_episode_steps=20)


# Each pair of learner and env is compiled, so most get one env. The steps are enough for the
# default centring to run, and end within an episode.
LEARNERS = [
    "QLearning",
    "DoubleQLearning",
    "Sarsa",
    "ExpectedSarsa",
    "NStepSarsa",
    "MonteCarloControl",
    "SarsaLambda",
    "QLambda",
    "ActorCritic",
    "DelayedQLearning",
    "DynaQ",
    "DynaQPlus",
    "PrioritizedSweeping",
    "RMax",
    "TD",
    "NStepTD",
    "MonteCarloPrediction",
]
AGENTS = {name: [Case(masked_robot, steps=1510)] for name in LEARNERS}
AGENTS["RandomAgent"] = [Case(), Case(masked_robot)]
for name, options in [
    ("QLearning", {"exploration": {"rule": "softmax", "temperature": 1.0}}),
    ("QLearning", {"exploration": "optimistic"}),
    ("MonteCarloControl", {"first_visit": True}),
    ("DelayedQLearning", {"m": 3}),
    ("DynaQPlus", {"kappa": 0.01}),
    ("RMax", {"m": 20}),
    ("TD", {"lam": 0.9, "track_error": True}),
]:
    AGENTS[name].append(Case(masked_robot, options, steps=1510))
AGENTS["QLearning"].append(Case())
