"""A study's results as tables, with scores on one scale."""

from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np
import pandas as pd

from rlsuite.core.arrays import Array
from rlsuite.lab import statistics
from rlsuite.lab.studies.pairs import Pair
from rlsuite.lab.studies.runs import Result
from rlsuite.lab.studies.spec import Study

_MEASURES = (
    "mean_return",
    "standard_error",
    "optimum",
    "regret",
    "train_return",
    "cumulative_regret",
)


@dataclass(repr=False)
class Results:
    """All that a study found. A notebook shows it as the report.

    Attributes
    ----------
    runs : DataFrame
        A row for each run. A failed one has its cause in `error`.
    curves : DataFrame
        The greedy policy's mean return at each evaluation on the way.
    summary : DataFrame
        Each agent's interquartile mean score, with its interval.
    skipped : DataFrame
        The pairs that cannot work, with the reasons.
    """

    study: Study
    by_pair: list[tuple[Pair, list[Result]]]
    #: For each env's name, the result of its baselines.
    baselines: dict[str, dict[str, Any]]
    skipped: pd.DataFrame

    @cached_property
    def runs(self) -> pd.DataFrame:
        """A row for each run."""
        return pd.concat([self.table(*each) for each in self.by_pair], ignore_index=True)

    @cached_property
    def agent_numbers(self) -> dict[str, int]:
        """Each agent's place in the study, which gives it the same colour in every figure."""
        return {name: number for number, name in enumerate(self.runs.agent.unique())}

    def table(self, pair: Pair, results: list[Result]) -> pd.DataFrame:
        """Return a row for each of some runs of a pair."""
        rows = [result.row for result in results]

        def column(name: str, kind: type = float) -> Array:
            missing = np.nan if kind is float else None
            return np.fromiter(map(dict.get, rows, repeat(name), repeat(missing)), kind, len(rows))

        table: dict[str, Any] = {"env": pair.env_name, "agent": pair.agent_name}
        table["seed"] = np.array([result.seed for result in results])
        table |= {name: column(name) for name in _MEASURES}
        episode_steps, steps = column("episode_steps"), column("steps")
        online = ~np.isnan(episode_steps)
        per_episode = table["cumulative_regret"] * episode_steps / np.where(steps, steps, np.nan)
        regret = np.where(online, per_episode, table["regret"])
        gap: Any = _gap(self.baselines.get(pair.env_name, {}), online=bool(online.any()))
        if "changing" in next((row for row in rows if "error" not in row), {}):
            gap = np.array([_gap(row, online=False) for row in rows])
        table["score"] = 1 - regret / gap
        for name, counts in ("steps", steps), ("episodes", column("episodes")):
            table[name] = pd.arrays.IntegerArray(
                np.nan_to_num(counts).astype(np.int64), np.isnan(counts)
            )
        table["seconds"] = column("seconds")
        table |= {name: column(name, object) for name in ("reference", "error")}
        return pd.DataFrame(table, copy=False)

    def _repr_html_(self) -> str:
        """Show the report in a notebook."""
        from rlsuite.lab.studies.pages import study_report

        return study_report(self)._repr_html_()

    @cached_property
    def curves(self) -> pd.DataFrame:
        """A row for each evaluation on the way."""
        names = [(p.env_name, p.agent_name, r.seed) for p, results in self.by_pair for r in results]
        curves = [result.greedy for _, results in self.by_pair for result in results]
        table = pd.DataFrame(names, columns=["env", "agent", "seed"])
        table = table.loc[table.index.repeat(list(map(len, curves)))].reset_index(drop=True)
        table[["steps", "seconds", "mean_return"]] = np.concatenate(curves)
        return table.astype({"steps": int})

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each agent."""
        return statistics.aggregate(self.runs)


def _gap(baselines: dict[str, Any], *, online: bool) -> float:
    """Return the regret that scores zero: that of the better baseline, unless it is optimal.

    On a bandit the best constant action is the optimum itself, so only random play counts.
    """
    random, constant = (baselines.get(key, np.nan) for key in ("random_regret", "constant_regret"))
    if not random > 0:
        return np.nan
    return float(random if online or constant <= 1e-9 * random else min(random, constant))
