"""English checkers: its env, and players that teach themselves."""

from rlsuite.families import EnvEntry, Family

FAMILY = Family(
    rank=5,
    envs=(
        EnvEntry(
            "rlsuite/Checkers-v0",
            "rlsuite.envs.checkers.env:make_env",
            "English checkers against a chosen opponent",
        ),
    ),
    agents={
        "CheckersEngine": "rlsuite.agents.checkers.engine",
        "SamuelPlayer": "rlsuite.agents.checkers.samuel",
        "Blondie": "rlsuite.agents.checkers.blondie",
    },
    references={
        "rlsuite.envs.checkers.env:CheckersEnv": "rlsuite.lab.checkers.analysis:perfect_play"
    },
    commands={"checkers": "rlsuite.cli.checkers:app"},
    demo="rlsuite.lab.checkers.films:demo",
)
