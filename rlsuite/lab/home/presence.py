"""Predicts whether someone will be at home, with any classifier, and scores it on later days."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn import metrics

from rlsuite.agents.approx import learners
from rlsuite.agents.home.mpc import PRESENCE_SHAPE
from rlsuite.core import checks
from rlsuite.core.arrays import Array
from rlsuite.envs.home.calendar import AHEAD
from rlsuite.lab.home.logs import hourly, read_home_log

_PRESENCE_NAMES = "present", "presence", "occupancy", "occupied", "home", "at_home"
_MOST_EXAMPLES = 20_000


@dataclass(frozen=True, eq=False, repr=False)
class PresenceForecast:
    """A fitted classifier, and how well it predicted 1 to 24 hours ahead on later days.

    Attributes
    ----------
    model : estimator
    table : ndarray
        Its chances by weekday, hour, presence now and lead, for ``MPC(env, presence=...)``.
    first_test_day : Timestamp
    predictions : DataFrame
        For each later hour and lead: `lead_h`, whether someone was `present`, the `chance` given,
        and the `usual` share of presence at that time on the earlier days.
    """

    model: Any
    table: Array
    first_test_day: pd.Timestamp
    predictions: pd.DataFrame

    def scores(self) -> pd.DataFrame:
        """Return the area under the ROC curve, accuracy and Brier score, beside the usual share."""
        rows, every = [], self.predictions
        for ahead, part in ("1 h", every[every["lead_h"] == 1]), ("1 to 24 h", every):
            for name, column in ("classifier", "chance"), ("usual share", "usual"):
                truth, chance = part["present"], part[column]
                auc = metrics.roc_auc_score(truth, chance) if truth.nunique() == 2 else np.nan
                accuracy, brier = ((chance > 0.5) == truth).mean(), ((chance - truth) ** 2).mean()
                rows.append((name, ahead, auc, accuracy, brier))
        return pd.DataFrame(rows, columns=["predictor", "ahead", "auc", "accuracy", "brier"])

    def roc(self, column: str = "chance") -> tuple[Array, Array]:
        """Return the false and true positive rates."""
        false, true, _ = metrics.roc_curve(self.predictions["present"], self.predictions[column])
        return false, true

    def accuracy_coverage(self, column: str = "chance") -> tuple[Array, Array]:
        """Return shares of the predictions, the surest first, and the accuracy of each share."""
        chance = self.predictions[column]
        right = (chance > 0.5) == self.predictions["present"]
        levels = right.groupby(-(chance - 0.5).abs().round(3)).agg(["size", "sum"]).cumsum()
        return (levels["size"] / len(right)).to_numpy(), (levels["sum"] / levels["size"]).to_numpy()

    def __repr__(self) -> str:
        return self.scores().round(3).to_string(index=False)  # type: ignore[no-any-return]


def predict_presence(
    log: Any,
    classifier: Any = "boosting",
    *,
    column: str | None = None,
    test_share: float = 0.3,
    seed: int = 0,
) -> PresenceForecast:
    """Learn presence 1 to 24 hours ahead from the calendar and the log's readings now.

    Parameters
    ----------
    log : path or DataFrame
        What `read_home_log` takes. Every other column counts as a sensor.
    classifier : str, dict or estimator
        A short name such as "boosting", "forest", "tree" or "logistic", or any scikit-learn
        classifier or pipeline.
    column : str, optional
        The column that is above zero when someone is in. By default one named like "present".
    test_share : float
        The share of the days, at the end, that are only scored.
    seed : int
    """
    readings = read_home_log(log)
    names = {str(name).lower().replace(" ", "_"): name for name in readings}
    usual_name = next((name for name in _PRESENCE_NAMES if name in names), "present")
    wanted = (column or usual_name).lower().replace(" ", "_")
    column = names[checks.choice("presence column", wanted, names)]
    hours = hourly(readings.assign(**{column: np.sign(readings[column]).clip(lower=0)}))
    present = (hours.pop(column) + 1e-9).round().to_numpy()
    days = hours.index.normalize().unique()
    if len(days) < 2:
        raise ValueError("The log covers one day. Presence is scored on later days than it learns.")
    share = checks.number("test_share", test_share, 0.01, 0.99)
    first_test_day = days[min(max(int(len(days) * (1 - share)), 1), len(days) - 1)]
    split = int(hours.index.searchsorted(first_test_day))
    sensors = hours.ffill().fillna(hours[:split].median()).fillna(0.0).to_numpy()
    weekday, hour = hours.index.day_of_week.to_numpy(), hours.index.hour.to_numpy()

    now, lead = (axis.ravel() for axis in np.mgrid[: len(hours), 1 : AHEAD + 1])
    truth = np.append(present, np.full(AHEAD, np.nan))[now + lead]
    known = np.isfinite(present[now] + truth)
    rng = np.random.default_rng(seed)
    train, test = (
        np.sort(rng.permutation(np.flatnonzero(known & part))[:_MOST_EXAMPLES])
        for part in (now + lead < split, now >= split)
    )
    for name, rows in ("before", train), ("from", test):
        if len(set(truth[rows])) < 2:
            raise ValueError(
                f"The days {name} {first_test_day:%Y-%m-%d} do not hold both presence and "
                "absence. Give a longer log, or another test_share."
            )

    def inputs(rows: Array) -> Array:
        at = now[rows]
        return _features(weekday[at], hour[at], present[at], lead[rows], sensors[at])

    model = learners.fitted(learners.classifier(classifier, seed), inputs(train), truth[train] > 0)
    earlier = pd.Series(present[:split])
    by_hour = earlier.groupby(hour[:split]).mean().reindex(range(24)).fillna(earlier.mean())
    slots = 24 * (weekday >= 5) + hour
    by_slot = earlier.groupby(slots[:split]).mean().reindex(range(48)).to_numpy()
    usual = np.where(np.isnan(by_slot), np.tile(by_hour, 2), by_slot)[slots[(now + lead)[test]]]
    predictions = pd.DataFrame(
        {"lead_h": lead[test], "present": truth[test] > 0, "chance": _chances(model, inputs(test))},
        hours.index[now[test]],
    ).assign(usual=usual)

    # A controller reads no sensors but presence, so the others stand at their usual values.
    states = pd.DataFrame(sensors[:split]).groupby(present[:split]).median()
    typical = states.reindex([0.0, 1.0]).fillna(0.0).to_numpy()
    day, clock, state, ahead = np.indices(PRESENCE_SHAPE).reshape(4, -1)
    table = _chances(model, _features(day, clock, state, ahead.clip(1), typical[state]))
    table = np.where(ahead == 0, state, table).reshape(PRESENCE_SHAPE)
    return PresenceForecast(model, table, first_test_day, predictions)


def _features(weekday: Array, hour: Array, present: Array, lead: Array, sensors: Array) -> Array:
    days_on, then = divmod(hour + lead, 24)
    angle, same_day = then * np.pi / 12, days_on == 0
    calendar = (
        then / 24,
        np.sin(angle),
        np.cos(angle),
        np.cos(2 * angle),
        (weekday + days_on) % 7 >= 5,
    )
    return np.column_stack([*calendar, hour / 24, lead / 24, (2 * present - 1) * same_day, sensors])


def _chances(model: Any, inputs: Array) -> Array:
    if hasattr(model, "predict_proba"):
        return np.asarray(model.predict_proba(inputs)[:, -1]).clip(0, 1)
    if hasattr(model, "decision_function"):
        return np.asarray(0.5 + 0.5 * np.tanh(model.decision_function(inputs)))
    return np.asarray(model.predict(inputs), float)
