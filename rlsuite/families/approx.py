"""Value approximators, policies as classifiers, and learned states."""

from rlsuite.families import Family

FAMILY = Family(
    rank=3,
    agents={
        "LinearSarsa": "rlsuite.agents.approx.linear",
        "LinearQLearning": "rlsuite.agents.approx.linear",
        "LinearActorCritic": "rlsuite.agents.approx.actor_critic",
        "LSPI": "rlsuite.agents.approx.lspi",
        "FittedQ": "rlsuite.agents.approx.fitted_q",
        "DQN": "rlsuite.agents.approx.dqn",
        "Imitation": "rlsuite.agents.approx.imitation",
        "Encoded": "rlsuite.agents.approx.encoded",
    },
    agent_tools={
        "Encoder": "rlsuite.agents.approx.encoders",
        "Transitions": "rlsuite.agents.approx.transitions",
        "collect": "rlsuite.agents.approx.transitions",
    },
    exports={"explain": "rlsuite.lab.explaining"},
    commands={"explain": "rlsuite.cli.approx:explain"},
)
