"""Cuts that make the relaxation pay for heating in pulses.

Where export pays more than import, the relaxation buys for a fraction of each step, and has the
heat pump run only then while the air stays at the edge of the band. In whole steps the air must be
taken further in before a step without heat. These are lot sizing's inequalities: what is made in a
step is at most its demand, if the house buys then, plus the stock that is left.
"""

from typing import NamedTuple

import numpy as np

from rlsuite.agents.home.programme import Programme
from rlsuite.core.arrays import Array
from rlsuite.envs.home.building import Thermal


class Edge(NamedTuple):
    """One side of the comfort band, with the variables of each step that concern it."""

    #: 1 for the lowest temperature, which heating holds, and -1 for the highest.
    sign: int
    edge_c: Array
    #: The air's temperature, the kelvins by which it is beyond the edge, and the opposite flow.
    air: Array
    beyond: Array
    opposite: Array


def add_pulse_cuts(
    lp: Programme,
    thermal: Thermal,
    driven_c: Array,
    edge: Edge,
    at: Array,
    buying: Array,
    bought: Array,
) -> None:
    """Limit the heat or cold that is `bought` at the steps `at`, given the `buying` switches.

    `driven_c` has two rows, for air and mass: what each step would end at from 0 °C without heat.
    Its first column includes the first temperatures.
    """
    air, mass = thermal.air, thermal.mass
    to_mass = mass.heat / air.heat
    # The demand is what a run needs that does the least to keep this side of the band.
    demand_k, air_c, mass_c = np.zeros(len(edge.edge_c)), 0.0, 0.0
    for step, (edge_c, to_air_c, to_mass_c) in enumerate(
        np.vstack([edge.edge_c, driven_c]).T.tolist()
    ):
        drift_c = air.air * air_c + air.mass * mass_c + to_air_c
        demand_k[step] = needed_k = max(edge.sign * (edge_c - drift_c), 0.0)
        mass_c = mass.air * air_c + mass.mass * mass_c + to_mass_c + to_mass * edge.sign * needed_k
        air_c = drift_c + edge.sign * needed_k
    held = demand_k > 0
    if not (used := held[at]).any():
        return

    # Any other run can fall behind that one only by leaving the band, or by the opposite flow.
    air_behind, mass_behind = lp.variables(0, 1e4), lp.variables(0, 1e4)
    rows = lp.rows(0, 0, (air_behind, -1), (edge.beyond, held), (edge.opposite, air.heat * ~held))
    lp.add(rows[1:], air_behind[:-1], air.air * ~held[1:])
    lp.add(rows[1:], mass_behind[:-1], air.mass * ~held[1:])
    rows = lp.rows(0, 0, (mass_behind, -1), (air_behind, to_mass))
    lp.add(rows[1:], air_behind[:-1], mass.air - to_mass * air.air)
    lp.add(rows[1:], mass_behind[:-1], mass.mass - to_mass * air.mass)

    at = at[used]
    made = (bought[used], air.heat), (buying[used], -demand_k[at])
    stock = (edge.air[at], -edge.sign), (edge.beyond[at], -1)
    rows = lp.rows(-np.inf, -edge.sign * edge.edge_c[at], *made, *stock)
    for behind, weight in (air_behind, air.air), (mass_behind, air.mass):
        lp.add(rows[at > 0], behind[at[at > 0] - 1], -weight)
