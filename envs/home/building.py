"""The building: ISO 13790's five resistances, with a capacity for the air as well as the mass.

The standard's surface node stores no heat, so it is eliminated. That leaves two temperatures and a
linear equation, which a matrix exponential integrates exactly.
"""

from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field
from scipy.linalg import expm

from rlsuite.core.arrays import Array
from rlsuite.core.jit import kernel
from rlsuite.envs.home.section import Section, Share
from rlsuite.envs.home.weather import Weather

Area = Annotated[float, Field(ge=0, le=20_000)]
Transmittance = Annotated[float, Field(gt=0, le=6)]

_AIR_KJ_PER_M3K = 1.2
_INNER_AREA_PER_FLOOR = 4.5
_SURFACE_TO_MASS_W_PER_M2K = 9.1
_OUTER_RESISTANCE_M2K_PER_W = 0.04
_SKY_W_PER_M2 = 4.5 * 11  # The outer surfaces radiate to a sky 11 K colder than the air.
_BLINDS_CLOSE_C = 20.0


class Network(NamedTuple):
    """Two capacities, three conductances, and the shares of the gains that reach each node."""

    air_kwh_per_k: float
    mass_kwh_per_k: float
    air_mass_kw_per_k: float
    air_outdoor_kw_per_k: float
    mass_outdoor_kw_per_k: float
    sun_to_air: float
    sun_to_mass: float
    gains_to_air: float
    gains_to_mass: float
    #: A steady loss to the sky, which counts against the sun.
    sky_kw: float

    @property
    def loss_kw_per_k(self) -> float:
        """The heat that holds the air one kelvin above the outdoors."""
        through_mass = 1 / (1 / self.air_mass_kw_per_k + 1 / self.mass_outdoor_kw_per_k)
        return self.air_outdoor_kw_per_k + through_mass


class Node(NamedTuple):
    """A temperature after one step, as weights on what went into the step."""

    air: float
    mass: float
    outdoor: float
    sun: float
    gains: float
    heat: float
    constant: float


class Thermal(NamedTuple):
    """A `Network` over one step."""

    air: Node
    mass: Node
    air_kwh_per_k: float
    mass_kwh_per_k: float


class Building(Section):
    """The ``[building]`` table. The defaults are a well-insulated detached house."""

    floor_area_m2: Annotated[float, Field(ge=5, le=10_000)] = 140
    ceiling_height_m: Annotated[float, Field(ge=1.5, le=15)] = 2.5
    wall_area_m2: Area = 150
    wall_u_w_per_m2k: Transmittance = 0.3
    roof_area_m2: Area = 80
    roof_u_w_per_m2k: Transmittance = 0.2
    ground_area_m2: Area = 70
    ground_u_w_per_m2k: Transmittance = 0.25
    window_north_m2: Area = 4
    window_east_m2: Area = 4
    window_south_m2: Area = 10
    window_west_m2: Area = 4
    window_u_w_per_m2k: Transmittance = 1.3
    window_g_share: Share = 0.45
    blinds_share: Share = 0.5
    absorbed_share: Share = 0.6
    air_changes_per_h: Annotated[float, Field(ge=0.01, le=20)] = 0.5
    mass_kj_per_m2k: Annotated[float, Field(ge=10, le=2000)] = 165
    mass_area_per_floor: Annotated[float, Field(ge=1, le=5)] = 2.5
    furniture_kj_per_m2k: Annotated[float, Field(ge=0, le=200)] = 10
    air_to_surface_w_per_m2k: Annotated[float, Field(ge=1, le=10)] = 3.45

    def windows_m2(self) -> dict[float, float]:
        """Return the window area that faces each compass bearing."""
        areas = self.window_north_m2, self.window_east_m2, self.window_south_m2, self.window_west_m2
        return dict(zip((0.0, 90.0, 180.0, 270.0), areas, strict=True))

    def network(self) -> Network:
        """Return the building as two nodes."""
        floor, volume = self.floor_area_m2, self.floor_area_m2 * self.ceiling_height_m
        inner, mass_area = _INNER_AREA_PER_FLOOR * floor, self.mass_area_per_floor * floor
        walls = self.wall_area_m2 * self.wall_u_w_per_m2k
        roof = self.roof_area_m2 * self.roof_u_w_per_m2k
        opaque = max(walls + roof + self.ground_area_m2 * self.ground_u_w_per_m2k, 1e-6)
        glass = sum(self.windows_m2().values()) * self.window_u_w_per_m2k
        to_air = self.air_to_surface_w_per_m2k * inner
        to_mass = _SURFACE_TO_MASS_W_PER_M2K * mass_area
        if max(opaque, glass) >= to_mass / 2:
            raise ValueError(
                f"the walls, roof and windows are too large for floor_area_m2 = {floor:g}. "
                "Check their areas"
            )
        # Radiant gains fall on the mass and on the surface node, which passes them on.
        on_mass = mass_area / inner
        on_surface = 1 - on_mass - glass / (_SURFACE_TO_MASS_W_PER_M2K * inner)
        surface = to_air + to_mass + glass
        sun_to_air = on_surface * to_air / surface
        sun_to_mass = on_mass + on_surface * to_mass / surface
        draught = _AIR_KJ_PER_M3K * volume * self.air_changes_per_h / 3.6
        sky = _OUTER_RESISTANCE_M2K_PER_W * _SKY_W_PER_M2 * (roof + (walls + glass) / 2)
        return Network(
            air_kwh_per_k=(_AIR_KJ_PER_M3K * volume + self.furniture_kj_per_m2k * floor) / 3600,
            mass_kwh_per_k=self.mass_kj_per_m2k * floor / 3600,
            air_mass_kw_per_k=to_air * to_mass / surface / 1000,
            air_outdoor_kw_per_k=(draught + to_air * glass / surface) / 1000,
            mass_outdoor_kw_per_k=(1 / (1 / opaque - 1 / to_mass) + to_mass * glass / surface)
            / 1e3,
            sun_to_air=sun_to_air,
            sun_to_mass=sun_to_mass,
            gains_to_air=(1 + sun_to_air) / 2,
            gains_to_mass=sun_to_mass / 2,
            sky_kw=sky / 1000,
        )

    def sun_kw(self, weather: Weather) -> Array:
        """Return the solar gain through windows, walls and roof in each hour of the year."""
        clear = self.window_g_share * (
            1 - self.blinds_share * (weather.outdoor_c > _BLINDS_CLOSE_C)
        )
        soaked = self.absorbed_share * _OUTER_RESISTANCE_M2K_PER_W
        wall = soaked * self.wall_u_w_per_m2k * self.wall_area_m2 / 4
        watts = soaked * self.roof_u_w_per_m2k * self.roof_area_m2 * weather.irradiance(0, 180)
        for bearing, area in self.windows_m2().items():
            watts = watts + wall * weather.irradiance(90, bearing)
            watts = watts + clear * area * weather.irradiance(90, bearing, glazed=True)
        return watts / 1000


def discretise(network: Network, hours: float) -> Thermal:
    """Return the exact step of a network whose inputs are steady for `hours`."""
    n, rates = network, np.zeros((7, 7))
    inner, air_loss, mass_loss = n[2:5]
    rates[0, :6] = -inner - air_loss, inner, air_loss, n.sun_to_air, n.gains_to_air, 1
    rates[1, :6] = inner, -inner - mass_loss, mass_loss, n.sun_to_mass, n.gains_to_mass, 0
    rates[:2, 6] = -n.sky_kw * rates[:2, 3]
    rates[:2] /= [[n.air_kwh_per_k], [n.mass_kwh_per_k]]
    air, mass = expm(rates * hours)[:2].tolist()
    return Thermal(Node(*air), Node(*mass), float(n.air_kwh_per_k), float(n.mass_kwh_per_k))


@kernel
def next_c(
    node: Node,
    air_c: float,
    mass_c: float,
    outdoor_c: float,
    sun_kw: float,
    gains_kw: float,
    heat_kw: float,
) -> float:
    """Return a node's temperature after one step. Called from Python, it takes arrays too."""
    stored = node.air * air_c + node.mass * mass_c + node.constant
    driven = node.outdoor * outdoor_c + node.sun * sun_kw + node.gains * gains_kw
    return stored + driven + node.heat * heat_kw
