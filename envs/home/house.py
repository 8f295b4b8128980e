"""The house file, and the numbers that it gives the kernels."""

import tomllib
import typing
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, NamedTuple, TypeAlias

from pydantic import Field, ValidationError, field_validator

from rlsuite.core import checks
from rlsuite.core.files import StrPath, read_text
from rlsuite.envs.home.appliance import Appliance, ApplianceSection
from rlsuite.envs.home.battery import Battery, BatterySection
from rlsuite.envs.home.building import Building, Thermal, discretise
from rlsuite.envs.home.car import Car, CarSection
from rlsuite.envs.home.heat_pump import HeatPump, HeatPumpSection
from rlsuite.envs.home.occupants import Comfort, ComfortSection, Occupants, People
from rlsuite.envs.home.section import Section
from rlsuite.envs.home.solar import SolarSection
from rlsuite.envs.home.tank import Tank, TankSection
from rlsuite.envs.home.tariff import Grid, Tariff

PRESETS = ("flat", "family", "all_electric")
MAX_BYTES = 1_000_000
_DATA = Path(__file__).parent / "data"


class Home(NamedTuple):
    """The equations of a house for one length of step. Simulator and optimum both use them."""

    hours: float
    thermal: Thermal
    heat_pump: HeatPump
    tank: Tank
    battery: Battery
    car: Car
    appliance: Appliance
    grid: Grid
    people: People
    comfort: Comfort
    #: Without a heat pump, something else is taken to keep the house comfortable.
    conditioned: bool


class ForecastErrors(Section):
    """The ``[forecast]`` table: standard deviations a day ahead."""

    outdoor_error_k: Annotated[float, Field(ge=0, le=10)] = 1.6
    solar_error_share: Annotated[float, Field(ge=0, le=1)] = 0.3


class House(Section):
    """A checked house file. A device is there only if it has a table."""

    name: Annotated[str, Field(max_length=200)] = "house"
    building: Building = Building()
    heat_pump: HeatPumpSection | None = None
    tank: TankSection | None = None
    battery: BatterySection | None = None
    pv: SolarSection | None = None
    car: CarSection | None = None
    appliance: ApplianceSection | None = None
    occupants: Occupants = Occupants()
    comfort: ComfortSection = ComfortSection()
    tariff: Tariff = Tariff()
    forecast: ForecastErrors = ForecastErrors()

    @field_validator("building")
    @classmethod
    def _is_possible(cls, building: Building) -> Building:
        building.network()
        return building

    def build(self, hours: float) -> Home:
        """Return the equations for steps of `hours`."""
        return Home(
            hours=hours,
            thermal=discretise(self.building.network(), hours),
            heat_pump=self.heat_pump.build() if self.heat_pump else HeatPump(),
            tank=self.tank.build(hours) if self.tank else Tank(),
            battery=self.battery.build(hours) if self.battery else Battery(),
            car=self.car.build(hours) if self.car else Car(),
            appliance=self.appliance.build(hours) if self.appliance else Appliance(),
            grid=self.tariff.build(),
            people=self.occupants.build(),
            comfort=self.comfort.build(),
            conditioned=self.heat_pump is not None,
        )

    def tables(self) -> dict[str, Any]:
        """Return every key and value, as `read_house` takes them."""
        return self.model_dump(exclude_none=True)

    def changed(self, **tables: Any) -> "House":
        """Return a copy with some keys changed, as in ``battery={"capacity_kwh": 5}``."""
        return _validated(_merged(self.tables(), tables), self.name)


HouseSource: TypeAlias = House | Mapping[str, Any] | StrPath


def preset_text(name: str) -> str:
    """Return the file of one of the `PRESETS`."""
    name = str(name).lower().replace("-", "_")
    return (_DATA / f"{checks.choice('preset', name, PRESETS)}.toml").read_text("utf-8")


def read_house(source: HouseSource = "all_electric") -> House:
    """Read a house from a preset's name, a TOML file, or a dict of the same tables.

    The key ``preset`` starts from a preset, and ``battery = false`` then removes a device.
    """
    if isinstance(source, House):
        return source
    if isinstance(source, Mapping):
        tables, where = dict(source), "The house"
    elif (name := str(source).lower().replace("-", "_")) in PRESETS:
        tables, where = {"preset": name}, name
    else:
        tables, where = _read_file(Path(source)), str(source)
    base = tomllib.loads(preset_text(tables.pop("preset"))) if "preset" in tables else {}
    return _validated(_merged(base, tables), where)


def _read_file(path: Path) -> dict[str, Any]:
    if not path.exists():
        raise FileNotFoundError(
            f"There is no house file {path}. Give a TOML file, or one of: {', '.join(PRESETS)}."
        )
    try:
        tables = tomllib.loads(read_text(path, max_bytes=MAX_BYTES))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ValueError(f"{path} is not valid TOML: {error}") from None
    if not tables:
        raise ValueError(f"{path} is empty. `rlsuite home --show-house` prints a file to edit.")
    tariff = tables.get("tariff")
    if isinstance(tariff, dict) and isinstance(tariff.get("file"), str):
        tariff["file"] = str((path.parent / tariff["file"]).resolve())
    return {"name": path.stem} | tables


def _merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    if "price_per_kwh" in changes:  # A new price starts a new schedule.
        merged.pop("periods", None)
    for key, value in changes.items():
        if value is False and key in House.model_fields:
            merged.pop(key, None)
        elif isinstance(value, Mapping) and isinstance(merged.get(key, {}), Mapping):
            merged[key] = _merged(merged.get(key, {}), value)
        else:
            merged[key] = value
    return merged


def _validated(tables: dict[str, Any], where: str) -> House:
    try:
        return House.model_validate(tables)
    except ValidationError as error:
        problems = [_explained(problem) for problem in error.errors()[:5]]
        raise ValueError(f"{where}: {' '.join(problems)}") from None


def _explained(problem: Any) -> str:
    *tables, key = problem["loc"]
    path = ".".join(str(part + 1 if isinstance(part, int) else part) for part in problem["loc"])
    if problem["type"] == "extra_forbidden":
        model: Any = House
        for name in (table for table in tables if isinstance(table, str)):
            kind = model.model_fields[name].annotation
            model = (typing.get_args(kind) or (kind,))[0]
        place = f"key in [{path.rpartition('.')[0]}]:" if tables else "key"
        return checks.unknown(place, key, [*model.model_fields, *([] if tables else ["preset"])])
    if problem["type"] == "value_error":
        return f"In [{path}], {problem['ctx']['error']}."
    if problem["type"] == "missing":
        return f"{path} is missing."
    if problem["type"] == "model_type":
        return f"{path} should be a table, written [{path}]; got {problem['input']!r:.60}."
    return f"{path}{problem['msg'].removeprefix('Input')}; got {problem['input']!r:.60}."
