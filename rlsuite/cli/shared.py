"""Options and output that several commands share."""

import tomllib
from collections.abc import Iterable, Mapping
from typing import Annotated, Any

import typer

EnvName = Annotated[str, typer.Argument(help='A Gymnasium id, or "my_env.py:MyEnv".')]
EnvOptions = Annotated[
    list[str] | None,
    typer.Option("--env-option", "-e", metavar="KEY=VALUE", help="An option of the env."),
]
AgentOptions = Annotated[
    list[str] | None,
    typer.Option("--agent-option", "-a", metavar="KEY=VALUE", help="An option of the agent."),
]
Seed = Annotated[int, typer.Option(help="One seed repeats a result.")]


def parse_options(pairs: list[str] | None) -> dict[str, Any]:
    """Read KEY=VALUE pairs. A value is TOML if it can be, and otherwise text."""
    options = {}
    for pair in pairs or ():
        key, equals, text = pair.partition("=")
        if not equals:
            raise ValueError(f"Write an option as KEY=VALUE; got {pair!r}.")
        spelled = {"True": "true", "False": "false"}.get(text, text)
        if spelled[:1] == "." and spelled[1:].isdigit():
            spelled = f"0{spelled}"
        try:
            value = tomllib.loads(f"value = {spelled}")["value"]
        except tomllib.TOMLDecodeError:
            value = text
        options[key.strip().replace("-", "_")] = value
    return options


def print_table(rows: Iterable[Mapping[str, Any]]) -> None:
    """Print rows under the keys of the first."""
    from rlsuite.lab.report import cell_text

    rows = list(rows)
    lines = [list(rows[0]), *([cell_text(row[key]) for key in rows[0]] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    numeric = [not isinstance(value, str) for value in rows[0].values()]
    for line in lines:
        cells = zip(line, widths, numeric, strict=True)
        print("  ".join(c.rjust(w) if right else c.ljust(w) for c, w, right in cells).rstrip())
