"""Tabular learners."""

from rlsuite.families import Family

_MODULES = {
    "q_learning": ("QLearning", "DoubleQLearning"),
    "sarsa": ("Sarsa", "ExpectedSarsa"),
    "multistep": ("NStepSarsa", "MonteCarloControl"),
    "lambdas": ("SarsaLambda", "QLambda"),
    "actor_critic": ("ActorCritic",),
    "delayed_q": ("DelayedQLearning",),
    "dyna": ("DynaQ", "DynaQPlus"),
    "sweeping": ("PrioritizedSweeping",),
    "rmax": ("RMax",),
    "prediction": ("TD", "NStepTD", "MonteCarloPrediction"),
}

FAMILY = Family(
    rank=1,
    agents={"RandomAgent": "rlsuite.agents.random_agent"}
    | {name: f"rlsuite.agents.tabular.{home}" for home in _MODULES for name in _MODULES[home]},
    agent_tools={"exploration": "rlsuite.agents.tabular"},
)
