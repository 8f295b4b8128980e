"""The `rlsuite` command. It parses, calls and prints; heavy imports wait until a command runs."""

import io
import logging
import os
import sys
import warnings

import gymnasium as gym
import typer

from rlsuite.cli import agents, planning, studies
from rlsuite.families import FAMILIES, resolve

app = typer.Typer(
    help="Train, watch and benchmark agents, beside the best possible score.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.command("demo")(studies.demo)
app.command("list")(agents.list_all)
app.command("train")(agents.train)
app.command("evaluate")(agents.evaluate)
app.command("watch")(agents.watch)
app.command("solve")(planning.solve)
app.command("bench")(studies.bench)
app.command("tune")(studies.tune)
for _family in FAMILIES:
    for _name, _path in _family.commands.items():
        if isinstance(_command := resolve(_path), typer.Typer):
            app.add_typer(_command, name=_name)
        else:
            app.command(_name)(_command)


def main() -> None:
    """Run the command. Bad input gets a message; set RLSUITE_DEBUG=1 to see its traceback."""
    logging.getLogger("rlsuite").addHandler(logging.StreamHandler())
    logging.getLogger("rlsuite").setLevel(logging.INFO)
    warnings.formatwarning = lambda message, *place: f"Warning: {message}\n"
    if isinstance(sys.stdout, io.TextIOWrapper):  # A terminal may lack a letter of someone's name.
        sys.stdout.reconfigure(errors="replace")
    try:
        app(prog_name="rlsuite")
    except (ValueError, TypeError, OSError, ImportError, ArithmeticError, gym.error.Error) as error:
        if os.environ.get("RLSUITE_DEBUG"):
            raise
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
