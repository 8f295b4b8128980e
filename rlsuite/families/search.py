"""Policy search, and the agents of stable-baselines3."""

from rlsuite.families import Family

FAMILY = Family(
    rank=4,
    agents={
        "GeneticAlgorithm": "rlsuite.agents.search.searchers",
        "EvolutionStrategy": "rlsuite.agents.search.searchers",
        "CMAES": "rlsuite.agents.search.searchers",
        "CrossEntropy": "rlsuite.agents.search.searchers",
        "GeneticProgramming": "rlsuite.agents.search.programming",
        **dict.fromkeys(
            ("sb3.PPO", "sb3.A2C", "sb3.DQN", "sb3.SAC", "sb3.MaskablePPO"),
            "rlsuite.agents.deep.sb3",
        ),
    },
    agent_tools={
        "sb3": "rlsuite.agents.deep",
        "GeneticOptimizer": "rlsuite.agents.search.optimizers",
        "ESOptimizer": "rlsuite.agents.search.optimizers",
        "CMAOptimizer": "rlsuite.agents.search.optimizers",
        "CrossEntropyOptimizer": "rlsuite.agents.search.optimizers",
    },
    exports={"discrete_actions": "rlsuite.core.wrappers", "make_vec_env": "rlsuite.core.vec_env"},
    references={
        "rlsuite.core.wrappers:DiscreteActionsEnv": "rlsuite.lab.search:continuous_reference"
    },
)
