"""A study's results as tables, with scores on one scale."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rlsuite.lab import statistics
from rlsuite.lab.studies.pairs import Pair
from rlsuite.lab.studies.runs import Result
from rlsuite.lab.studies.spec import Study

NUMBERS = [
    "mean_return",
    "standard_error",
    "optimum",
    "regret",
    "train_return",
    "cumulative_regret",
    "steps",
    "episodes",
    "seconds",
]


@dataclass(repr=False)
class Results:
    """All that a study found.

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
        tables = []
        for pair, results in self.by_pair:
            columns = [*NUMBERS, "reference", "episode_steps", "error"]
            table = pd.DataFrame([result.row for result in results], columns=columns)
            table = table.astype(
                dict.fromkeys(NUMBERS, float) | {"steps": "Int64", "episodes": "Int64"}
            )
            table.insert(0, "seed", [result.seed for result in results])
            table.insert(0, "agent", pair.agent_name)
            table.insert(0, "env", pair.env_name)
            episode_steps = table.pop("episode_steps").astype(float)
            online = episode_steps.notna()
            per_episode = table.cumulative_regret * episode_steps / table.steps.astype(float)
            regret = np.where(online, per_episode, table.regret)
            table.insert(9, "score", 1 - regret / self.gap(pair.env_name, online=online.any()))
            tables.append(table)
        return pd.concat(tables, ignore_index=True)

    def _repr_html_(self) -> str:
        means = self.runs.groupby(["env", "agent"], sort=False).mean(numeric_only=True)
        return str(means.drop(columns="seed").to_html() + self.summary.to_html(index=False))

    def gap(self, env_name: str, *, online: bool) -> float:
        """Return the regret that scores zero: that of the better baseline, unless it is optimal.

        On a bandit the best constant action is the optimum itself, so only random play counts.
        """
        found = self.baselines.get(env_name, {})
        random, constant = (found.get(key, np.nan) for key in ("random_regret", "constant_regret"))
        if not random > 0:
            return np.nan
        return float(random if online or constant <= 1e-9 * random else min(random, constant))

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
