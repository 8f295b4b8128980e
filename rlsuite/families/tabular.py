"""Tabular learners."""

from rlsuite.families import Family

FAMILY = Family(
    rank=0,
    agents={
        "RandomAgent": "rlsuite.agents.random_agent",
        "QLearning": "rlsuite.agents.tabular.q_learning",
        "Sarsa": "rlsuite.agents.tabular.sarsa",
        "DynaQ": "rlsuite.agents.tabular.dyna",
    },
)
