"""Finite MDPs and their planners."""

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
            "Any FiniteMDP, or a textbook's by name",
            max_episode_steps=1000,
        ),
        EnvEntry(
            "rlsuite/Racetrack-v0",
            "rlsuite.envs.racetrack.env:RacetrackEnv",
            "A car that must cross the finish in few steps",
            max_episode_steps=1000,
        ),
    ),
    agents={
        "Planner": "rlsuite.agents.planning.planners",
        "ValueIteration": "rlsuite.agents.planning.planners",
        "GaussSeidel": "rlsuite.agents.planning.planners",
        "PolicyIteration": "rlsuite.agents.planning.planners",
        "ModifiedPolicyIteration": "rlsuite.agents.planning.planners",
        "LinearProgramming": "rlsuite.agents.planning.planners",
        "RelativeValueIteration": "rlsuite.agents.planning.planners",
        "BackwardInduction": "rlsuite.agents.planning.recurrent",
        "QMDP": "rlsuite.agents.planning.recurrent",
        "RTDP": "rlsuite.agents.planning.rtdp",
    },
    agent_tools={
        "solve": "rlsuite.agents.planning.solver",
        "Plan": "rlsuite.agents.planning.plan",
        "policy_values": "rlsuite.agents.planning.evaluation",
    },
    demo="rlsuite.lab.demo:grids",
)
