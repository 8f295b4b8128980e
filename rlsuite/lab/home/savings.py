"""What a house saves against another under each controller, and how to read that."""

from collections.abc import Mapping, Sequence

import pandas as pd

from rlsuite.core.arrays import Array

Logs = Mapping[str, Sequence[pd.DataFrame]]
_QUOTED, _YEARS = "rules", 10

WHY_SAVINGS_DIFFER = (
    "Each saving compares the two houses under the same controller, so each has its own baseline. "
    "A better controller also lowers the first house's bill, so the optimum can save less than "
    f"the thermostat. Quote the controller that would run the house. If in doubt, quote {_QUOTED}, "
    "which simple timers and price rules can reach. The optimum needs to know the future."
)


def savings(first: Logs, other: Logs, weeks: Array | None) -> pd.DataFrame:
    """Return each controller's two yearly costs, the saving, and its least and most in a week.

    `weeks` is how many weeks of a year each log stands for, or None if the log is the year.
    """
    rows = {}
    for name in first:
        costs = [[log["cost"] for log in logs[name]] for logs in (first, other)]
        before, after = (pd.Series([cost.sum() for cost in each]) for each in costs)
        weekly = before - after
        if weeks is None:
            saved = costs[0][0] - costs[1][0]
            days = saved.index.tz_localize(None)
            weekly = saved.groupby((days - days[0]).days // 7).sum().iloc[:52]
        paid, pays = ((each * (1 if weeks is None else weeks)).sum() for each in (before, after))
        rows[name] = paid, pays, paid - pays, weekly.min(), weekly.max(), _YEARS * (paid - pays)
    columns = ["first_cost", "cost", "saving", "worst_week", "best_week", "ten_years"]
    return pd.DataFrame.from_dict(rows, orient="index", columns=columns).rename_axis("controller")


def verdict(house: str, first: str, table: pd.DataFrame) -> str:
    """Return the saving to quote from a table of `savings`, its spread, and what it pays for."""
    row, every = table.loc[_QUOTED], table["saving"]
    worth = "so what it adds pays for itself in that time only if it costs less than that"
    return (
        f"Under the {_QUOTED}, “{house}” pays {abs(row['saving']):,.0f} a year "
        f"{'less' if row['saving'] >= 0 else 'more'} than “{first}”. Over the weeks played, the "
        f"saving ran from {row['worst_week']:z,.2f} to {row['best_week']:z,.2f} a week, and over "
        f"the controllers from {every.min():z,.0f} to {every.max():z,.0f} a year. "
        f"Ten years come to {abs(row['ten_years']):,.0f} at these prices, before interest and wear"
        + (f", {worth}." if row["saving"] >= 0.5 else ".")
    )
