"""Fits the building's two-node model to logged data, in which the mass is never measured."""

import numpy as np
import pandas as pd
from scipy.optimize import least_squares

from rlsuite.core.arrays import Array
from rlsuite.core.jit import jit
from rlsuite.envs.home.building import Network, Thermal, discretise, next_c

#: A middling house, from which the search starts: the first nine entries of a `Network`.
_GUESS = np.array([0.5, 6.0, 1.2, 0.07, 0.08, 0.2, 0.8, 0.6, 0.4])
_FEWEST_HOURS = 48
#: How strongly a number that the log says nothing about is held at its guess, in kelvins.
_PULL_K = 0.01


@jit
def _simulate(
    thermal: Thermal, inputs: Array, first_c: Array, fresh: Array, offset_k: float
) -> Array:
    """Return the air at the start of each row, from the measured one where a stretch starts."""
    air = np.empty(len(inputs))
    air_c = mass_c = 0.0
    for i in range(len(inputs)):
        if fresh[i]:
            air_c, mass_c = first_c[i], first_c[i] + offset_k
        air[i] = air_c
        outdoor_c, sun_kw, gains_kw, heat_kw = inputs[i]
        air_c, mass_c = (
            next_c(thermal.air, air_c, mass_c, outdoor_c, sun_kw, gains_kw, heat_kw),
            next_c(thermal.mass, air_c, mass_c, outdoor_c, sun_kw, gains_kw, heat_kw),
        )
    return air


def fit_thermal(log: pd.DataFrame) -> Network:
    """Return the network whose simulated air temperature is nearest to the logged one.

    The whole run is simulated, not one step at a time, so sensor noise does not bias the fit.

    Parameters
    ----------
    log : DataFrame
        Indexed by time, as `home_log` and `read_home_log` give it. It has `air_c` at the start of
        each row's interval, and over that interval `outdoor_c`, `heat_kw` (negative for cooling),
        and optionally `sun_kw` and `gains_kw`. It may have gaps.
    """
    if not isinstance(getattr(log, "index", None), pd.DatetimeIndex):
        raise TypeError("fit_thermal needs a DataFrame indexed by time, as read_home_log gives.")
    if missing := [name for name in ("air_c", "outdoor_c", "heat_kw") if name not in log]:
        raise ValueError(f"The log has no column {missing[0]}; it has {', '.join(log.columns)}.")
    names = ["air_c", "outdoor_c", "sun_kw", "gains_kw", "heat_kw"]
    rows = log.reindex(columns=names, fill_value=0.0).astype(float).sort_index()
    rows = rows[np.isfinite(rows).all(axis=1)]
    gaps_h = (rows.index.to_series().diff() / pd.Timedelta(hours=1)).to_numpy()
    hours = float(np.nanmedian(gaps_h)) if len(rows) > 1 else 0.0
    if len(rows) * hours < _FEWEST_HOURS or hours > 1.01:
        raise ValueError(f"The log needs {_FEWEST_HOURS} hours of complete rows, hourly or finer.")
    if rows["heat_kw"].std() < 1e-6:
        raise ValueError("heat_kw never changes in the log, so its effect cannot be measured.")
    air_c, inputs = rows["air_c"].to_numpy(copy=True), np.array(rows[names[1:]], order="C")
    fresh = ~(np.abs(gaps_h - hours) < hours / 2)

    def network(x: Array) -> Network:
        return Network._make([*(_GUESS * np.exp(x[:9])).tolist(), float(x[9])])

    def errors(x: Array) -> Array:
        simulated = _simulate(discretise(network(x), hours), inputs, air_c, fresh, float(x[10]))
        return np.concatenate([simulated - air_c, _PULL_K * x])

    return network(least_squares(errors, np.zeros(11), bounds=(-7, 7), max_nfev=100).x)
