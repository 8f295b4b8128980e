"""Bandits, with and without a context."""

from rlsuite.families import EnvEntry, Family

FAMILY = Family(
    rank=2,
    envs=(
        EnvEntry(
            "rlsuite/Bandit-v0",
            "rlsuite.envs.bandit.env:BanditEnv",
            "Bernoulli or Gaussian arms, which may drift or switch",
        ),
        EnvEntry(
            "rlsuite/ContextualBandit-v0",
            "rlsuite.envs.bandit.contextual:ContextualBanditEnv",
            "Linear pay-offs, or a labelled table with an arm for each class",
        ),
    ),
    agents={
        "EpsilonGreedy": "rlsuite.agents.bandit.greedy",
        "Softmax": "rlsuite.agents.bandit.softmax",
        "GradientBandit": "rlsuite.agents.bandit.softmax",
        "EXP3": "rlsuite.agents.bandit.softmax",
        "UCB1": "rlsuite.agents.bandit.ucb",
        "KLUCB": "rlsuite.agents.bandit.ucb",
        "Thompson": "rlsuite.agents.bandit.thompson",
        "Gittins": "rlsuite.agents.bandit.gittins",
        "BayesOptimal": "rlsuite.agents.bandit.bayes_optimal",
        "LinUCB": "rlsuite.agents.bandit.linear",
        "LinearThompson": "rlsuite.agents.bandit.linear",
        "LearnerBandit": "rlsuite.agents.bandit.learner",
    },
    agent_tools={"gittins_indices": "rlsuite.agents.bandit.gittins"},
    exports={
        "play_runs": "rlsuite.lab.bandit_runs",
        "lai_robbins": "rlsuite.lab.bandit",
        "plot_regret": "rlsuite.lab.bandit",
    },
    references={"rlsuite.envs.bandit.base:ArmsEnv": "rlsuite.lab.bandit:best_arm"},
    runners={"rlsuite.envs.bandit.base:ArmsEnv": "rlsuite.lab.bandit_study:BanditRunner"},
    demo="rlsuite.lab.bandit_demo:bandits",
)
