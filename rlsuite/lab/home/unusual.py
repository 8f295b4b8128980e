"""Flags the days of a log that are unlike the others, with any outlier detector."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from sklearn import covariance, ensemble, neighbors, svm
from sklearn.linear_model import Ridge

from rlsuite.agents.approx.learners import build
from rlsuite.core import checks
from rlsuite.core.arrays import Array
from rlsuite.lab.home.logs import hourly, read_home_log

_FLAGGED = 0.03
DETECTORS: dict[str, Any] = {
    "isolation_forest": lambda: ensemble.IsolationForest(n_estimators=300, contamination=_FLAGGED),
    "local_outlier_factor": lambda: neighbors.LocalOutlierFactor(contamination=_FLAGGED),
    "one_class_svm": lambda: svm.OneClassSVM(nu=_FLAGGED),
    "elliptic_envelope": lambda: covariance.EllipticEnvelope(contamination=_FLAGGED),
}
#: The meters that are watched in a log of the simulator, and the weather that explains them.
METERS = "load_kwh", "heat_pump_kwh", "water_heater_kwh", "pv_kwh", "air_c"
_WEATHER = "outdoor_c", "sun_kw"
_FEWEST_DAYS, _FEWEST_HOURS, _DAYS_PER_TERM = 10, 20, 6


def unusual_days(
    log: Any,
    detector: Any = "isolation_forest",
    *,
    columns: Sequence[str] | None = None,
    given: Sequence[str] | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """Return each whole day's `score` (higher is odder), whether it is `unusual`, and `why`.

    A day is described by how far each column's mean, and its oddest six hours, lie from what the
    weather and the weekend explain.

    Parameters
    ----------
    log : path or DataFrame
        What `read_home_log` takes.
    detector : str, dict or estimator
        "isolation_forest", "local_outlier_factor", "one_class_svm" or "elliptic_envelope", which
        flag 3% of the days, or any scikit-learn outlier detector.
    columns : list of str, optional
        What to watch. By default `load_kwh`, `heat_pump_kwh`, `water_heater_kwh`, `pv_kwh` and
        `air_c` in a simulated log, and everything in another.
    given : list of str, optional
        What explains them. By default `outdoor_c` and `sun_kw`, if the log has them, and in a
        simulated log `present`.
    seed : int
    """
    model = build("detector", detector, DETECTORS, seed)
    if not hasattr(model, "fit_predict") or hasattr(model, "n_clusters"):
        raise TypeError(f"Give an outlier detector, such as IsolationForest(); got {model!r:.100}.")
    hours = hourly(read_home_log(log))
    simulated = {*METERS, "present"} <= {*hours}
    if given is None:
        given = [name for name in _WEATHER if name in hours] + ["present"] * simulated
    if columns is None:
        columns = METERS if simulated else [n for n in hours if n not in given]
    hours = hours[[checks.choice("column", name, hours.columns) for name in (*columns, *given)]]
    hours = hours.dropna(axis=1, how="all").dropna()
    hours = hours[hours.groupby(hours.index.normalize()).transform("size") >= _FEWEST_HOURS]
    days = hours.groupby(hours.index.normalize().rename("day")).mean()
    if len(days) < _FEWEST_DAYS:
        raise ValueError(
            f"The log needs {_FEWEST_DAYS} whole days to compare, and has {len(days)}."
        )
    quarters = hours.groupby([hours.index.normalize(), hours.index.hour // 6]).mean().unstack()
    causes = _causes(days.filter(list(given)))
    described = {}
    for name in (name for name in columns if name in days and hours[name].std() > 1e-9):
        # One scale for all quarters, or a shower an hour early would look like a fault at night.
        fits = [_misses(part, causes) for _, part in quarters[name].items()]
        parts = np.column_stack([misses for misses, _ in fits]) / max(usual for _, usual in fits)
        described[name] = np.divide(*_misses(days[name], causes))
        described[f"{name} for six hours"] = parts[range(len(days)), abs(parts).argmax(axis=1)]
    if not described:
        raise ValueError("No column of the log ever changes, so no day is unusual.")
    surprises = pd.DataFrame(described, days.index)
    # A fault shows in one or two columns, which a detector could lose among the rest.
    sizes = np.sort(surprises.abs().to_numpy(), axis=1)[:, ::-1][:, :3]
    unusual = model.fit_predict(sizes) == -1
    last = model[-1] if hasattr(model, "steps") else model
    normality = getattr(last, "negative_outlier_factor_", None)
    normality = model.decision_function(sizes) if normality is None else normality
    worst = surprises.abs().idxmax(axis=1)
    why = [
        f"{'high' if surprises.at[day, name] > 0 else 'low'} {name}" for day, name in worst.items()
    ]
    unusual &= sizes[:, 0] > np.median(sizes[:, 0])  # An unusually usual day is no fault.
    return pd.DataFrame({"score": -normality, "unusual": unusual, "why": why}, days.index)


def _causes(weather: pd.DataFrame) -> Array:
    """Return the weekend, and the weather of the day and the day before, with bends and seasons."""
    scaled = ((weather - weather.mean()) / (weather.std() + 1e-9)).to_numpy()
    before = np.vstack([scaled[:1], scaled[:-1]])
    angle = weather.index.day_of_year.to_numpy()[:, None] * 2 * np.pi / 365
    waves = np.cos(angle), np.sin(angle), np.cos(2 * angle)
    seasons = *waves, *(wave * scaled for wave in waves)
    bends = (np.maximum(scaled - knot, 0) for knot in (0.0, -0.7, 0.7))
    terms = np.column_stack([weather.index.day_of_week >= 5, scaled, *bends, before, *seasons])
    return np.asarray(terms[:, : len(terms) // _DAYS_PER_TERM], float)


def _misses(values: pd.Series, causes: Array) -> tuple[Array, float]:
    """Return how far each value lies from what the causes explain, and the usual miss."""
    seen, weights = values.fillna(values.median()).to_numpy(), np.ones(len(values))
    most = 0.98 - 2 / len(seen)  # Misses with long tails are judged by those tails.
    for _ in range(3):  # Reweighting keeps the faults from bending the fit.
        misses = seen - Ridge(0.1).fit(causes, seen, weights).predict(causes)
        usual = np.quantile(abs(misses), most) / stats.halfnorm.ppf(most) + 0.05 * seen.std() + 1e-9
        weights = 1 / np.maximum(abs(misses) / (2 * usual), 1) ** 2
    return np.asarray(misses), float(usual)
