"""A typical year of weather, from an EPW or TMY3 file."""

import functools
import io
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rlsuite.core.arrays import Array
from rlsuite.core.files import StrPath, read_text

HOURS_A_YEAR = 8760
MAX_BYTES = 30_000_000
#: The typical years that come with pvlib.
NAMED = {"greensboro": "723170TYA.CSV", "sand_point": "703165TY.csv"}
_FIRST_DAYS = np.cumsum([0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30])
#: What lies outside is a file's code for a missing value.
_PLAUSIBLE = {"temp_air": (-90, 70), "ghi": (0, 2000), "dni": (0, 2000), "dhi": (0, 2000)}
_LONGEST_FILLED_GAP_H = 3
#: ASHRAE's incidence coefficient for two panes, and the angle that stands for diffuse light.
_GLAZING_B0, _DIFFUSE_INCIDENCE_DEG = 0.13, 60.0


def hour_of_year(month: Any, day: Any, hour: Any) -> Array:
    """Return positions in a year of 365 days. 29 February takes the place of the 28th."""
    month, day = np.asarray(month), np.asarray(day)
    days = _FIRST_DAYS[month - 1] + day - 1 - ((month == 2) & (day == 29))
    return np.asarray(24 * days + np.asarray(hour))


class Weather:
    """Hourly means for a year of 365 days in local standard time. NaN marks what is missing.

    Attributes
    ----------
    place : str
    utc_offset_h, latitude : float
    outdoor_c : ndarray of shape (8760,)
    """

    def __init__(self, table: pd.DataFrame, site: dict[str, Any]) -> None:
        self.place = str(site.get("city") or site.get("Name")).strip('" ').title()
        self.utc_offset_h, self.latitude = float(site["TZ"]), float(site["latitude"])
        self._table, self._site = table, site
        self.outdoor_c: Array = table["temp_air"].where(table.notna().all(axis=1)).to_numpy()
        self._planes: dict[tuple[float, float, bool], Array] = {}

    @functools.cached_property
    def _sun(self) -> pd.DataFrame:
        import pvlib

        middles = pd.date_range("2023-01-01 00:30", periods=HOURS_A_YEAR, freq="h", tz="UTC")
        middles -= pd.Timedelta(hours=self.utc_offset_h)
        place = self._site["latitude"], self._site["longitude"]
        sun = pvlib.solarposition.get_solarposition(middles, *place)
        return sun.assign(extra=pvlib.irradiance.get_extra_radiation(np.array(middles.day_of_year)))

    def irradiance(self, tilt_deg: float, bearing_deg: float, *, glazed: bool = False) -> Array:
        """Return the W/m² on a plane, by Perez's sky model. A bearing of 180 faces south.

        If `glazed`, light counts as far as double glazing passes it, relative to head-on light.
        """
        key = tilt_deg, bearing_deg, glazed
        if key not in self._planes:
            import pvlib

            sun, sky = self._sun, self._table.fillna(0.0)
            angles = tilt_deg, bearing_deg, *sun[["apparent_zenith", "azimuth"]].to_numpy().T
            with np.errstate(invalid="ignore", divide="ignore"):
                parts = pvlib.irradiance.get_total_irradiance(
                    *angles,
                    *(sky[name].to_numpy() for name in ("dni", "ghi", "dhi")),
                    dni_extra=sun["extra"].to_numpy(),
                    albedo=0.2,
                    model="perez",
                )
            direct = parts["poa_direct"]
            diffuse = np.nan_to_num(parts["poa_sky_diffuse"]) + parts["poa_ground_diffuse"]
            if glazed:
                direct = direct * pvlib.iam.ashrae(pvlib.irradiance.aoi(*angles), _GLAZING_B0)
                diffuse = diffuse * pvlib.iam.ashrae(_DIFFUSE_INCIDENCE_DEG, _GLAZING_B0)
            self._planes[key] = direct + diffuse
        return self._planes[key]


def read_weather(source: Weather | StrPath = "greensboro") -> Weather:
    """Read an EPW or TMY3 file, or one of the years that are `NAMED`."""
    if isinstance(source, Weather):
        return source
    path = Path(source)
    if str(source).lower() in NAMED:
        spec: Any = find_spec("pvlib")
        path = Path(spec.origin).parent / "data" / NAMED[str(source).lower()]
    elif not path.exists():
        raise FileNotFoundError(
            f"There is no weather file {source}. Give an EPW or TMY3 file, or one of: "
            f"{', '.join(NAMED)}."
        )
    text = read_text(path, max_bytes=MAX_BYTES)
    try:
        return _parse(text)
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise ValueError(
            f"{source} is not an EPW or TMY3 weather file as published ({error!s:.120})."
        ) from error


@functools.lru_cache(maxsize=4)
def _parse(text: str) -> Weather:
    from pvlib import iotools

    text = "\n".join(line for line in text.splitlines() if line.strip(" ,\t"))
    if text[:9].upper().startswith(("LOCATION", '"LOCATION')):
        data, site = iotools.read_epw(io.StringIO(text))
        month, day, hour = data["month"], data["day"], data["hour"] - 1
    else:
        data, site = iotools.read_tmy3(io.StringIO(text), map_variables=True)
        dates = pd.to_datetime(data["Date (MM/DD/YYYY)"], format="%m/%d/%Y").dt
        month, day = dates.month, dates.day
        hour = data["Time (HH:MM)"].str.split(":").str[0].astype(int) - 1
    if not (abs(site["latitude"]) <= 90 and abs(site["longitude"]) <= 180 and abs(site["TZ"]) < 15):
        raise ValueError("its latitude, longitude or time zone is impossible")
    columns = {}
    for name, (low, high) in _PLAUSIBLE.items():
        values = data[name].astype(float)
        columns[name] = values.where(values.between(low, high)).to_numpy()
    table = pd.DataFrame(columns, index=hour_of_year(month, day, hour))
    table = table[~np.asarray((month == 2) & (day == 29))]
    if "year" in data:  # Of several years, the first reading of each hour counts.
        years = data["year"].to_numpy()[~np.asarray((month == 2) & (day == 29))]
        table = table[years == pd.Series(years, table.index).groupby(level=0).transform("first")]
    table = table.groupby(level=0).mean().reindex(range(HOURS_A_YEAR))
    table = table.ffill(limit=_LONGEST_FILLED_GAP_H, limit_area="inside")
    if table.notna().all(axis=1).sum() < 24:
        raise ValueError("it has less than a day of temperature and sunshine")
    return Weather(table, site)
