"""Finite MDPs, their planners and tabular learners."""

from rlsuite.families import EnvEntry, Family

FAMILY = Family(
    rank=0,
    envs=(
        EnvEntry(
            "rlsuite/Grid-v0",
            "rlsuite.envs.grid.env:GridEnv",
            "A grid world from a text map or a name",
            max_episode_steps=1000,
        ),
        EnvEntry(
            "rlsuite/FiniteMDP-v0",
            "rlsuite.envs.finite.env:FiniteMDPEnv",
            "Any FiniteMDP",
            max_episode_steps=1000,
        ),
    ),
    agents={
        "RandomAgent": "rlsuite.agents.random_agent",
        "ValueIteration": "rlsuite.agents.planning.planners",
        "PolicyIteration": "rlsuite.agents.planning.planners",
        "QLearning": "rlsuite.agents.tabular.q_learning",
        "Sarsa": "rlsuite.agents.tabular.sarsa",
        "DynaQ": "rlsuite.agents.tabular.dyna",
    },
    agent_tools={
        "solve": "rlsuite.agents.planning.solver",
        "Plan": "rlsuite.agents.planning.plan",
        "policy_values": "rlsuite.agents.planning.evaluation",
    },
    demo="rlsuite.lab.demo:grids",
)
