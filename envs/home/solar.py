"""Solar panels, by the PVWatts model."""

from typing import Annotated

import numpy as np
from pydantic import Field

from rlsuite.core.arrays import Array
from rlsuite.envs.home.section import Kilowatts, Section, Share
from rlsuite.envs.home.weather import Weather

_POWER_PER_K = -0.0037


class SolarSection(Section):
    """The ``[pv]`` table."""

    peak_kw: Kilowatts = 6
    tilt_deg: Annotated[float, Field(ge=0, le=90)] = 30
    bearing_deg: Annotated[float, Field(ge=0, le=360)] = 180
    loss_share: Share = 0.14

    def power_kw(self, weather: Weather) -> Array:
        """Return the output in each hour of the year."""
        import pvlib

        sun = weather.irradiance(self.tilt_deg, self.bearing_deg)
        cell_c = pvlib.temperature.faiman(sun, weather.outdoor_c)
        direct = pvlib.pvsystem.pvwatts_dc(sun, cell_c, self.peak_kw, _POWER_PER_K)
        return np.asarray(np.clip(direct * (1 - self.loss_share), 0, self.peak_kw))
