"""The forecast command."""

import re
from pathlib import Path
from typing import Annotated, Any

import typer

from rlsuite.cli.shared import Seed, print_table

#: The options that the library's messages name, which are spelled otherwise on the command line.
_OPTION = re.compile(
    r"\b(?:option|set) (load|time|temperature(?:_unit)?|operator|where|kind|stamps"
    r"|(?:file_)?timezone|country|step|backtest|blanks|dates|decimal|sheet)\b"
)


def _option(text: str, metavar: str) -> Any:
    return typer.Option(help=text, metavar=metavar, show_default=False)


def _with_flags(message: str) -> str:
    return _OPTION.sub(lambda m: m[0].replace(f" {m[1]}", f" --{m[1].replace('_', '-')}"), message)


def forecast(
    files: Annotated[
        list[str] | None,
        typer.Argument(
            help='CSV, TSV, xlsx or Parquet files; or "portugal" (default), "household".'
        ),
    ] = None,
    out: Annotated[Path, typer.Option(help="The folder for the results.")] = Path("forecast"),
    load: Annotated[str | None, _option("The column of load.", "COLUMN")] = None,
    time: Annotated[
        str | None, _option("The column of stamps, or two: Date,Hour.", "COLUMN")
    ] = None,
    temperature: Annotated[
        str | None, _option("A column, FILE, FILE:COLUMN or none.", "SOURCE")
    ] = None,
    operator: Annotated[
        str | None, _option("Someone else's forecast to score, likewise.", "SOURCE")
    ] = None,
    where: Annotated[
        list[str] | None, _option("Keep these rows. Several values are added up.", "COLUMN=A,B")
    ] = None,
    kind: Annotated[str | None, _option("What a reading is.", "power|energy|cumulative")] = None,
    stamps: Annotated[
        str | None, _option("Which end of its interval a stamp marks.", "start|end")
    ] = None,
    timezone: Annotated[str | None, _option("Local time, such as Europe/Paris.", "ZONE")] = None,
    file_timezone: Annotated[str | None, _option("The stamps' zone, if not local.", "ZONE")] = None,
    country: Annotated[
        str | None, _option("Whose holidays count: FR, DE-BY, US-TX.", "CODE")
    ] = None,
    step: Annotated[str | None, _option("Such as 1h. By default, the file's.", "LENGTH")] = None,
    issue_time: Annotated[
        str | None, _option("By default, when the readings end.", "HH:MM")
    ] = None,
    horizon: Annotated[
        str | None, _option("Such as 36h. By default, to the end of the next day.", "LENGTH")
    ] = None,
    backtest: Annotated[int | None, _option("By default half the days, up to 365.", "DAYS")] = None,
    perfect_weather: Annotated[
        bool, typer.Option("--perfect-weather", help="Let the backtest see each day's temperature.")
    ] = False,
    blanks: Annotated[str | None, _option("What an empty cell means.", "missing|zero")] = None,
    dates: Annotated[
        str | None, _option("The order in dates like 01/02/24.", "dmy|mdy|ymd")
    ] = None,
    decimal: Annotated[str | None, _option("The decimal mark.", ".|,")] = None,
    sheet: Annotated[str | None, _option("The sheet of a workbook.", "NAME")] = None,
    temperature_unit: Annotated[
        str | None, _option("By default, going by the file.", "C|F|K")
    ] = None,
    temperature_timezone: Annotated[
        str | None, _option("The zone of a temperature file's stamps, if not local.", "ZONE")
    ] = None,
    learner: Annotated[
        str | None, _option("The mixture's regressor, such as forest, or none.", "NAME")
    ] = None,
    agent: Annotated[
        list[str] | None, _option("Also score this agent, such as CMAES.", "NAME")
    ] = None,
    seed: Seed = 0,
) -> None:
    """Backtest on a meter or grid export, and forecast the next day's load."""
    options = {name: value for name, value in locals().items() if name not in ("files", "agent")}
    from rlsuite.lab.forecasting.pipeline import forecast as run
    from rlsuite.lab.forecasting.result import FILES

    if horizon is not None and horizon.isdigit():
        options["horizon"] = f"{horizon}h"
    source = "portugal" if not files else files[0] if len(files) == 1 else files
    try:
        result = run(
            source, agents=agent or (), say=lambda line: print(_with_flags(line)), **options
        )
    except ValueError as error:
        raise ValueError(_with_flags(str(error))) from error
    print()
    print_table(result.scores.reset_index().to_dict("records"))
    print(f"\nThe forecast is the Mixture's.\n{result.energy}")
    print(f"Wrote {', '.join(FILES)} in {out}")
