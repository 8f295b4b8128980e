"""Compares the controllers of one or several houses, beside the best that any could do."""

import datetime as dt
import functools
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import pandas as pd

from rlsuite.agents.approx import learners as estimators
from rlsuite.agents.home.base import home_of
from rlsuite.agents.home.baselines import HomeRules, Thermostat
from rlsuite.agents.home.mpc import MPC, PRESENCE_SHAPE
from rlsuite.agents.home.optimum import home_optimum
from rlsuite.agents.home.thermal_fit import fit_thermal
from rlsuite.core import checks
from rlsuite.core.files import StrPath
from rlsuite.core.progress import Progress
from rlsuite.envs.home.house import House, HouseSource, read_house
from rlsuite.envs.home.series import file_options
from rlsuite.lab.home.logs import home_log, read_home_log
from rlsuite.lab.home.presence import PresenceForecast, predict_presence
from rlsuite.lab.home.savings import WHY_SAVINGS_DIFFER, savings, verdict
from rlsuite.lab.home.training import EnvMaker, Trained, known_learners, train, week_seeds
from rlsuite.lab.home.unusual import DETECTORS, unusual_days
from rlsuite.lab.report import write_csv

CONTROLLERS = ("thermostat", "rules", "mpc", "learned", "optimum")
_SUMMED = ["cost", "discomfort_kh", "total", "cold_water_kwh", "car_short_kwh", "import_cost"]
_SUMMED += ["settlement", "import_kwh", "export_kwh", "pv_kwh"]
_USES = ["load_kwh", "heat_pump_kwh", "water_heater_kwh", "car_charger_kwh", "appliance_kwh"]
_SHARED_TABLES = "occupants", "comfort", "tariff", "forecast"
_ENV_OPTIONS = "weather", "prices", "load", "pv", "timezone", "step_minutes", "start"
_LOGGED_DAYS, _YEAR = 365, dt.timedelta(364)


@dataclass
class HouseResult:
    """What one house's controllers did: for each, a log of every episode."""

    house: House
    env: gym.Env[Any, Any]
    trained: list[Trained] = field(default_factory=list)
    logs: dict[str, list[pd.DataFrame]] = field(default_factory=dict)
    bounds: list[float] = field(default_factory=list)

    @property
    def chosen(self) -> Trained:
        """The learned controller that did best on the validation weeks."""
        return min(self.trained, key=lambda each: each.validation_total)

    def saved_against(self, first: "HouseResult", year: bool) -> pd.DataFrame:
        """Return what this house saves under each controller."""
        core = home_of(self.env)
        weeks = None if year else core.calendar.weeks_stood_for(core.world.first_hours)
        return savings(first.logs, self.logs, weeks)


@dataclass
class OccupantResult:
    """What was learned of the occupants, and MPC's logs under each belief about them."""

    source: str
    #: Either is the reason, if it could not be had.
    presence: PresenceForecast | str
    unusual: pd.DataFrame | str
    logs: dict[str, list[pd.DataFrame]] = field(default_factory=dict)


def compare_homes(
    *houses: HouseSource,
    out: StrPath | None = None,
    tariff: Mapping[str, Any] | None = None,
    year: bool = False,
    learners: Sequence[str] = ("search", "tree"),
    steps: int | None = None,
    fitted_model: bool = False,
    sensors: Any = None,
    classifier: Any = "boosting",
    detector: Any = "isolation_forest",
    seed: int = 0,
    verbose: bool = False,
    **options: Any,
) -> pd.DataFrame:
    """Train and compare controllers on held-out weeks, and return a row for each.

    Figures are means for a week, or the sums of a year.

    Parameters
    ----------
    *houses : str, path, dict or House
        By default the all-electric preset. Several share the first one's occupants, comfort, tariff
        and forecasts, and `yearly_saving` is counted from the first under the same controller.
    out : path, optional
        The folder for report.html and results.csv.
    tariff : dict, optional
        Keys of ``[tariff]`` that override the houses' own, such as ``{"tax_share": 0.19}``.
    year : bool
        Whether to play one whole year in place of the test weeks. The inputs must cover it.
    learners : list of str
        From "search", "tree", "fittedq", "dqn", "ppo" and "sac". The best on the validation weeks
        is the `learned` row.
    steps : int, optional
        Each learner's budget, in place of its usual one.
    fitted_model : bool
        Whether MPC fits its thermal model to logs of the training weeks.
    sensors : path, DataFrame or dict, optional
        A sensor log to learn the occupants from, in place of a simulated one. A dict holds the
        "file", the "column" of presence and the options of `read_home_log`. Several houses are
        compared without learning the occupants, unless this is given.
    classifier, detector : str, dict or estimator
        As for `predict_presence` and `unusual_days`.
    seed : int
    verbose : bool
        Whether to print what was read, and each stage, on standard error.
    **options
        Those of ``rlsuite/SmartHome-v0``: `weather`, `prices`, `load`, `pv`, `timezone` and
        `step_minutes`; and with `year`, `start`.

    Returns
    -------
    DataFrame
        The table of results.csv. With several houses, ``attrs["advice"]`` lists what the report
        says beside the savings.
    """
    for name in options.keys() - set(_ENV_OPTIONS):
        raise TypeError(checks.unknown("option", name, _ENV_OPTIONS))
    if not checks.flag("year", year) and options.get("start"):
        raise ValueError("start is the first day of a year. Add year=True, or --year.")
    learners, seed = known_learners(learners), checks.integer("seed", seed)
    steps = None if steps is None else checks.integer("steps", steps, 1)
    estimators.classifier(classifier)
    estimators.build("detector", detector, DETECTORS)
    specs, overridden = _on_equal_terms(houses or ("all_electric",), tariff or {})
    makers = [_env_maker(house, options) for house in specs]
    span = "year" if year else "test"
    results = [
        HouseResult(h, make(span, "continuous")) for h, make in zip(specs, makers, strict=True)
    ]
    makers[0]("train", "continuous")
    notes = home_of(results[0].env).notes
    if verbose and (notes or overridden):
        print(*notes, *overridden, sep="\n", file=sys.stderr)
    stage = functools.partial(_stage, verbose)
    occupants = None
    if len(results) == 1 or sensors is not None:
        with stage("Learning the occupants"):
            occupants = _learn_occupants(makers[0], sensors, classifier, detector, seed)
    if out is not None:
        Path(out).mkdir(parents=True, exist_ok=True)

    for result, make in zip(results, makers, strict=True):
        label = f"{result.house.name}: " if len(results) > 1 else ""
        for name in learners:
            with stage(f"{label}Training {name}") as show:
                result.trained.append(train(name, make, steps, seed, show))
        training = make("train", "continuous")
        thermal = _fitted(training, seed) if fitted_model and result.house.heat_pump else None
        players = {
            "thermostat": (Thermostat(training), result.env),
            "rules": (HomeRules(training), result.env),
            "mpc": (MPC(training, thermal=thermal), result.env),
            "learned": (result.chosen.agent, make(span, result.chosen.actions)),
            "optimum": (None, result.env),
        }
        for name, (controller, env) in players.items():
            with stage(f"{label}Playing {name}", bar=not year) as show:
                result.logs[name] = play_all(controller, env, seed, show)
        result.bounds = [home_optimum(result.env, s).bound for s in week_seeds(result.env, seed)]
    if occupants is not None and not isinstance(occupants.presence, str):
        beliefs = {
            "always at home": np.ones(PRESENCE_SHAPE),
            "classifier": occupants.presence.table,
        }
        for name, belief in beliefs.items():
            with stage(f"Pricing presence: {name}") as show:
                mpc = MPC(makers[0]("train", "continuous"), presence=belief)
                occupants.logs[name] = play_all(mpc, makers[0]("test", "continuous"), seed, show)

    table = results_table(results, year)
    table.attrs["advice"] = _advice(results, year, overridden)
    if out is not None:
        from rlsuite.lab.home.pages import write_report

        write_csv(table, Path(out) / "results.csv")
        write_report(Path(out) / "report.html", results, table, occupants, notes, fitted_model)
    return table


def play_all(
    controller: Any, env: gym.Env[Any, Any], seed: int, show: Callable[[float], None] | None = None
) -> list[pd.DataFrame]:
    """Return a log of each episode of a split. The controller None is the optimum."""
    logs, seeds = [], week_seeds(env, seed)
    for each in seeds:
        logs.append(home_log(controller or home_optimum(env, each), env, each))
        if show is not None:
            show(len(logs) / len(seeds))
    return logs


def summary(logs: list[pd.DataFrame], house: House) -> dict[str, float]:
    """Return the mean episode's money, comfort and energy, and the greatest power of any."""
    steps = pd.concat(logs)
    steps["total"], hours = -steps["reward"], (steps.index[1] - steps.index[0]).seconds / 3600
    means = steps.sum() / len(logs)
    sold_sun = np.minimum(steps["export_kwh"], steps["pv_kwh"]).sum() / len(logs)
    cycles = np.nan
    if battery := house.battery:
        cycles = means["discharge_kwh"] / battery.round_trip_share**0.5 / battery.capacity_kwh
    return {
        **means[_SUMMED],
        "energy_kwh": means[_USES].sum(),
        "peak_kw": steps["import_kwh"].max() / hours,
        "self_consumption": 1 - sold_sun / means["pv_kwh"] if means["pv_kwh"] > 1e-6 else np.nan,
        "battery_cycles": cycles,
    }


def results_table(results: list[HouseResult], year: bool) -> pd.DataFrame:
    """Return a row for each controller of each house."""
    tables = []
    for result in results:
        rows = {name: summary(logs, result.house) for name, logs in result.logs.items()}
        table = pd.DataFrame(rows).T.rename_axis("controller")
        gap = table.at["thermostat", "total"] - table.at["optimum", "total"]
        saved = table.at["thermostat", "total"] - table["total"]
        table["gap_closed"] = saved / gap if gap > 1e-4 else np.nan
        table["bound"], table["period"] = np.mean(result.bounds), "year" if year else "week"
        tables.append(table.assign(house=result.house.name))
        if len(results) > 1:
            tables[-1]["yearly_saving"] = result.saved_against(results[0], year)["saving"]
    return pd.concat(tables).reset_index()


def _advice(results: list[HouseResult], year: bool, overridden: list[str]) -> list[str]:
    """Return the paragraphs that belong beside the yearly savings."""
    first, *others = results
    lines = [verdict(r.house.name, first.house.name, r.saved_against(first, year)) for r in others]
    return [*overridden, *lines, WHY_SAVINGS_DIFFER] if others else []


def _on_equal_terms(
    sources: Sequence[HouseSource], tariff: Mapping[str, Any]
) -> tuple[list[House], list[str]]:
    houses = [read_house(source).changed(tariff=tariff) for source in sources]
    names = [house.name for house in houses]
    equal: list[House] = []
    notes = []
    for house, source in zip(houses, sources, strict=True):
        # A file that was copied and edited often keeps its name.
        if names.count(house.name) > 1 and isinstance(source, str | Path):
            house = house.changed(name=Path(source).stem)
        first, changes = equal[0] if equal else house, dict[str, Any]()
        for table in _SHARED_TABLES:
            if getattr(house, table) != getattr(first, table):
                changes[table] = getattr(first, table)
        if changes:
            notes.append(
                f"“{house.name}” is given the {' and '.join(f'[{table}]' for table in changes)} "
                f"of “{first.name}” in place of its own, so the saving leaves out that difference. "
                "To price it, run each house alone and compare the costs."
            )
        if house.name in [other.name for other in equal]:
            changes["name"] = f"{house.name} {len(equal) + 1}"
        equal.append(house.model_copy(update=changes))
    return equal, notes


def _env_maker(house: House, options: dict[str, Any]) -> EnvMaker:
    shared = {name: value for name, value in options.items() if name != "start"}

    @functools.cache
    def make(split: str, actions: str) -> gym.Env[Any, Any]:
        span: dict[str, Any] = {"split": split}
        if split in ("year", "log"):
            calendar = home_of(make("test", "continuous")).calendar
            first, days = calendar.longest_run(_LOGGED_DAYS)
            span = {"days": days, "start": first}
            if split == "year":
                if days < 365 and not options.get("start"):
                    raise ValueError(
                        f"The inputs do not cover a year, {first} to {first + _YEAR}: "
                        f"{calendar.spans()}. Without --year, the yearly saving is estimated "
                        "from the test weeks."
                    )
                span = {"days": 365, "start": options.get("start") or first}
        return gym.make("rlsuite/SmartHome-v0", house=house, actions=actions, **span, **shared)

    return make


def _fitted(env: gym.Env[Any, Any], seed: int) -> Any:
    seeds = week_seeds(env, seed)
    weeks = [home_log(HomeRules(env), env, each) for each in seeds[:: max(len(seeds) // 6, 8)]]
    return fit_thermal(pd.concat(weeks))


def _learn_occupants(
    make: EnvMaker, sensors: Any, classifier: Any, detector: Any, seed: int
) -> OccupantResult:
    presence: PresenceForecast | str = "The occupants hardly ever go out: nothing to predict."
    if sensors is None:
        env = make("log", "continuous")
        log = home_log(Thermostat(env), env, seed + 1)
        source = "a simulated log of the thermostat"
        weekly = log["present"].resample("7D").std().iloc[:-1]
        if (weekly > 0).mean() > 0.5:
            presence = predict_presence(log[["present"]], classifier, seed=seed)
    else:
        options = file_options("sensors", sensors)
        for key in options.keys() - {"source"}:
            checks.choice("sensors option", key, ("column", "time", "timezone", "dates"))
        column = options.pop("column", None)
        log, source = read_home_log(**options), "the sensor log"
        presence = predict_presence(log, classifier, column=column, seed=seed)
    try:
        return OccupantResult(source, presence, unusual_days(log, detector, seed=seed))
    except ValueError as too_short:
        return OccupantResult(source, presence, str(too_short))


@contextmanager
def _stage(verbose: bool, label: str, *, bar: bool = True) -> Iterator[Callable[[float], None]]:
    """Announce a stage. Without a `bar` of its own, the bars of the work within it show."""
    if verbose:
        print(label, file=sys.stderr, flush=True)
    with Progress(label, enabled=None if bar else False) as progress:
        yield progress.update
