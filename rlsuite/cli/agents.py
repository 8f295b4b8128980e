"""The commands for one agent: list, train, evaluate and watch."""

import inspect
import shutil
import zipfile
from pathlib import Path
from typing import Annotated, Any

import typer

import rlsuite
from rlsuite.cli.shared import AgentOptions, EnvOptions, Seed, parse_options, print_table
from rlsuite.core.files import unused_path
from rlsuite.families import AGENTS, FAMILIES

OptionalEnv = Annotated[
    str | None,
    typer.Argument(help='A Gymnasium id or "my_env.py:MyEnv". A saved agent remembers its own.'),
]
OwnClass = Annotated[
    str | None, typer.Option("--class", help='For a saved agent of your own: "my_agent.py:MyQ".')
]
Gif = Annotated[Path | None, typer.Option("--record", help="Write an episode to this GIF.")]


def list_all() -> None:
    """List the environments and agents."""
    from rlsuite.envs import finite, grid
    from rlsuite.lab.loading import built_in_agent

    print_table({"Environment": e.id, "": e.summary} for f in FAMILIES for e in f.envs)
    print(f"\nGrid layouts: {', '.join(grid.NAMED)}, maze")
    print(f"Finite MDPs: {', '.join(finite.named.NAMED)}\n")
    summaries = {name: inspect.getdoc(built_in_agent(name)) or "" for name in AGENTS}
    print_table({"Agent": name, "": doc.split("\n")[0]} for name, doc in summaries.items())


def train(
    agent: Annotated[
        str, typer.Argument(help='A name, "my_agent.py:MyQ", or a saved agent to train on.')
    ],
    env: OptionalEnv = None,
    env_option: EnvOptions = None,
    agent_option: AgentOptions = None,
    steps: Annotated[int, typer.Option(min=0, help="How long to learn.")] = 500_000,
    seed: Seed = 0,
    out: Annotated[
        Path | None, typer.Option(help="Where to save it; by default, a new file named after it.")
    ] = None,
    record: Gif = None,
    own_class: OwnClass = None,
    checkpoint_every: Annotated[
        float, typer.Option(min=0.01, help="Seconds between checkpoints.")
    ] = 60,
) -> None:
    """Train an agent, score it and save it.

    Ctrl-C saves what it has learned. After Ctrl-C or a crash, the same command carries on.
    """
    from rlsuite.lab.checkpoints import checkpoint_path, checkpointing

    learner = _agent(agent, env, env_option, agent_option, own_class, seed)
    out = out or unused_path(Path(f"{type(learner).__name__}.zip"))
    if out.is_dir():
        raise IsADirectoryError(f"{out} is a folder. Give --out the name of a file.")
    out.parent.mkdir(parents=True, exist_ok=True)
    last_step = learner.num_timesteps + steps
    options = parse_options(env_option), parse_options(agent_option)
    checkpoint = checkpoint_path(out.parent, type(learner), [agent, env, *options, steps, seed])
    if checkpoint.exists():
        learner = type(learner).load(checkpoint, learner.env)
        print(f"Resuming from step {learner.num_timesteps:,}")
    try:
        callback = checkpointing(checkpoint, checkpoint_every)
        learner.learn(max(0, last_step - learner.num_timesteps), callback=callback)
    except KeyboardInterrupt:
        learner.save(out)
        shutil.copyfile(out, checkpoint)
        print(f"Stopped after {learner.num_timesteps:,} steps. Saved {out}")
        raise typer.Exit(130) from None
    learner.save(out)
    checkpoint.unlink(missing_ok=True)
    print(f"Trained for {learner.num_timesteps:,} steps. Saved {out}")
    _score(learner, 100, seed, record)


def evaluate(
    agent: Annotated[Path, typer.Argument(help="A saved agent.")],
    env: OptionalEnv = None,
    env_option: EnvOptions = None,
    episodes: Annotated[int, typer.Option(help="How many to play.")] = 100,
    seed: Seed = 0,
    record: Gif = None,
    own_class: OwnClass = None,
) -> None:
    """Score a saved agent beside the best possible score."""
    _score(_saved(agent, env, env_option, own_class), episodes, seed, record)


def watch(
    agent: Annotated[
        str, typer.Argument(help='A saved agent; or a name or "my_agent.py:MyQ" to watch it learn.')
    ],
    env: OptionalEnv = None,
    env_option: EnvOptions = None,
    agent_option: AgentOptions = None,
    learn: Annotated[
        int | None, typer.Option(help="Steps to learn for first; 100,000 for a new agent.")
    ] = None,
    episodes: Annotated[int | None, typer.Option(help="Stop after this many.")] = None,
    speed: Annotated[float | None, typer.Option(help="Steps a second.")] = None,
    seed: Seed = 0,
    own_class: OwnClass = None,
) -> None:
    """Open a live window. Space pauses, Right steps, Up and Down change speed, Q quits."""
    learner = _agent(agent, env, env_option, agent_option, own_class, seed)
    if learn is None and not _is_saved(agent):
        learn = 100_000
    rlsuite.watch(learner, learn=learn, episodes=episodes, seed=seed, speed=speed)


def _is_saved(name: str) -> bool:
    return name.lower().endswith(".zip") or zipfile.is_zipfile(name)


def _agent(
    name: str,
    env: str | None,
    env_options: list[str] | None,
    options: list[str] | None,
    own_class: str | None,
    seed: int,
) -> Any:
    from rlsuite.lab import loading

    if _is_saved(name):
        if options:
            raise ValueError("A saved agent keeps its options. Leave out --agent-option.")
        return _saved(Path(name), env, env_options, own_class)
    cls = loading.agent_class(name)
    if env is None:
        raise ValueError(f"Name an env after {name}, such as rlsuite/Grid-v0.")
    made = loading.make_env(env, parse_options(env_options))
    return loading.make_agent(cls, made, parse_options(options), seed)


def _saved(
    path: Path, env: str | None, env_options: list[str] | None, own_class: str | None
) -> Any:
    from rlsuite.lab import loading

    load = loading.load if own_class is None else loading.agent_class(own_class).load
    options = parse_options(env_options)
    return load(path, loading.saved_env(path, env, options))


def _score(agent: Any, episodes: int, seed: int, gif: Path | None) -> None:
    score = rlsuite.evaluate(agent, episodes=episodes, seed=seed)
    print(score)
    if score.reference:
        print(f"The reference is the {score.reference}.")
    if gif is not None:
        print(f"Wrote {rlsuite.record(agent, None, gif, seed=seed)}")
