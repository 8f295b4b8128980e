"""The command that prints a tree policy."""

from pathlib import Path
from typing import Annotated

import typer

from rlsuite.cli.agents import OptionalEnv
from rlsuite.cli.shared import EnvOptions, Seed, parse_options


def explain(
    agent: Annotated[Path, typer.Argument(help="A saved Imitation agent with a tree.")],
    env: OptionalEnv = None,
    env_option: EnvOptions = None,
    episodes: Annotated[int, typer.Option(help="How many to score it on.")] = 100,
    seed: Seed = 0,
) -> None:
    """Print a tree policy as if-then rules, beside the return that it gives up."""
    from rlsuite.lab import explaining, loading

    pupil = loading.load(agent, loading.saved_env(agent, env, parse_options(env_option)))
    print(explaining.explain(pupil, episodes=episodes, seed=seed))
