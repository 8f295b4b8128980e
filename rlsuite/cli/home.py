"""The command that compares the controllers of a house."""

from pathlib import Path
from typing import Annotated, Any

import typer

from rlsuite.cli.shared import Seed, parse_options, print_table

_READER = "An option of the time-series reader, such as column=NAME or unit=W."
ReaderOptions = Annotated[list[str] | None, typer.Option(metavar="KEY=VALUE", help=_READER)]
_SHOWN = "cost", "discomfort_kh", "total", "gap_closed", "energy_kwh", "import_kwh", "peak_kw"


def home(
    houses: Annotated[
        list[str] | None,
        typer.Argument(help="TOML files, or the presets flat, family and all_electric."),
    ] = None,
    out: Annotated[Path, typer.Option(help="The folder for report.html and results.csv.")] = Path(
        "home-results"
    ),
    weather: Annotated[
        str, typer.Option(help="An EPW or TMY3 file, or sand_point.")
    ] = "greensboro",
    prices: Annotated[Path | None, typer.Option(help="Prices, in place of the schedule.")] = None,
    price_unit: Annotated[
        str | None, typer.Option(help="per_kwh, cents_per_kwh or per_mwh, if the file names none.")
    ] = None,
    surcharge: Annotated[float | None, typer.Option(help="Added to each kWh imported.")] = None,
    tax: Annotated[float | None, typer.Option(help="A share, such as 0.19, on import.")] = None,
    export_price: Annotated[float | None, typer.Option(help="Earned by each kWh exported.")] = None,
    load: Annotated[Path | None, typer.Option(help="The measured household load.")] = None,
    pv: Annotated[Path | None, typer.Option(help="The measured PV output.")] = None,
    prices_option: ReaderOptions = None,
    load_option: ReaderOptions = None,
    pv_option: ReaderOptions = None,
    timezone: Annotated[
        str | None, typer.Option(metavar="ZONE", help="Local time, such as Europe/Paris.")
    ] = None,
    year: Annotated[bool, typer.Option("--year", help="Play a year, not the test weeks.")] = False,
    start: Annotated[str | None, typer.Option(metavar="YYYY-MM-DD", help="Its first day.")] = None,
    step_minutes: Annotated[int, typer.Option(help="From 5 to 60.")] = 15,
    learner: Annotated[
        list[str] | None,
        typer.Option(help="search, tree, fittedq, dqn, ppo or sac. By default search and tree."),
    ] = None,
    steps: Annotated[int | None, typer.Option(help="Each learner's training steps.")] = None,
    fitted_model: Annotated[
        bool, typer.Option("--fitted-model", help="MPC fits its thermal model to logs.")
    ] = False,
    sensors: Annotated[Path | None, typer.Option(help="A log to learn presence from.")] = None,
    sensors_option: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=VALUE", help="Its column of presence, time, timezone or dates."),
    ] = None,
    classifier: Annotated[str, typer.Option(help="What predicts presence.")] = "boosting",
    detector: Annotated[str, typer.Option(help="What flags unusual days.")] = "isolation_forest",
    seed: Seed = 0,
    show_house: Annotated[
        bool, typer.Option("--show-house", help="Print a preset's file to edit, and stop.")
    ] = False,
) -> None:
    """Compare the controllers of a house, or of several, with the best possible bill."""
    from rlsuite.envs.home.house import preset_text

    names = houses or ["all_electric"]
    if show_house:
        print(preset_text(names[0]), end="")
        return
    from rlsuite.lab.home.study import compare_homes

    tariff = {
        "file_unit": price_unit,
        "surcharge_per_kwh": surcharge,
        "tax_share": tax,
        "export_per_kwh": export_price,
    }
    options: dict[str, Any] = {"learners": learner} if learner else {}
    series = {"prices": (prices, prices_option), "load": (load, load_option), "pv": (pv, pv_option)}
    series["sensors"] = sensors, sensors_option
    for name, (path, pairs) in series.items():
        if path is not None:
            options[name] = parse_options(pairs) | {"file": path}
        elif pairs:
            raise ValueError(f"--{name}-option needs a file from --{name}.")
    table = compare_homes(
        *names,
        out=out,
        tariff={key: value for key, value in tariff.items() if value is not None},
        year=year,
        start=start,
        steps=steps,
        fitted_model=fitted_model,
        classifier=classifier,
        detector=detector,
        seed=seed,
        verbose=True,
        weather=weather,
        timezone=timezone,
        step_minutes=step_minutes,
        **options,
    )
    shown = ["controller", *_SHOWN, *(["self_consumption", "battery_cycles"] if year else [])]
    shown = ["house", *shown, "yearly_saving"] if len(names) > 1 else shown
    print("Sums for the year:" if year else "Means for a test week:")
    print_table(table[shown].round(2).to_dict("records"))
    if len(names) > 1 and not year:
        print("The yearly saving is estimated from the test weeks.")
    for paragraph in table.attrs["advice"]:
        print(f"\n{paragraph}")
    print(f"\nWrote {out / 'report.html'} and {out / 'results.csv'}")
