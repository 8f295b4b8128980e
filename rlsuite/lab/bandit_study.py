"""Bandits in a study: they are ranked by their play while learning, and played many at once."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import groupby, repeat
from typing import Any

import numpy as np

from rlsuite.agents.bandit.base import BanditAgent
from rlsuite.core.arrays import Array
from rlsuite.core.fusion import step_limit
from rlsuite.core.history import span_edges
from rlsuite.core.jit import work_clock
from rlsuite.core.pacing import Callback
from rlsuite.lab.bandit import random_regret
from rlsuite.lab.bandit_runs import play_runs, plays_together
from rlsuite.lab.baselines import Baselines
from rlsuite.lab.evaluation import Score
from rlsuite.lab.studies.pairs import Pair
from rlsuite.lab.studies.runs import CURVE_POINTS, Result, Runner, evaluation_interval

_PULLS_AT_ONCE, _FRAMES = 1_000_000, 20


class BanditRunner(Runner):
    """Runs a pair whose env reports the exact regret of each pull."""

    @staticmethod
    def at_once(pair: Pair, agent: Any) -> int:
        """Return how many runs make up a million pulls, if one compiled call can play them."""
        setting, steps = pair.env, pair.budget.steps
        if not steps or pair.budget.seconds or setting.test or setting.optimum is not None:
            return 1
        # Only a rollout can score the final policy on arms that move.
        together = plays_together(agent) and agent.env.unwrapped.stationary
        return max(2, _PULLS_AT_ONCE // steps) if together else 1

    def runs(self, seeds: Sequence[int], filmed: int | None) -> Iterator[Result]:
        """Yield a result for each seed, from one compiled call if the pair allows it."""
        if self.pair.at_once > 1:
            try:
                results = []
                for _, alike in groupby(seeds, self.pair.first_seeds.__contains__):
                    results += self._together(list(alike), filmed)
                return iter(results)
            except ValueError:  # Run one by one, each failure is recorded with its cause.
                pass
        return super().runs(seeds, filmed)

    def learn(self, agent: Any, callbacks: list[Callback]) -> Array:
        """Train for the budget, and return the regret so far along the way."""
        regrets: list[tuple[int, float]] = []
        if steps := self.pair.budget.steps:
            note = Callback(
                lambda _: regrets.append((agent.num_timesteps, _regret_so_far(agent))),
                _curve_interval(steps),
            )
            callbacks = [*callbacks, note]
        super().learn(agent, callbacks)
        return np.array(regrets, float).reshape(-1, 2)

    def regret_columns(self, agent: Any, score: Score) -> dict[str, Any]:
        """Return the exact regret of every pull, and the length of an episode."""
        pulls = float(score.lengths.mean())
        return {
            "cumulative_regret": _regret_so_far(agent),
            "episode_steps": pulls,
            "sampled": False,
        }

    def film(self, agent: Any, env: Any, seed: int) -> bytes | None:
        """Film a bandit agent's first episode, which shows more than the arm that it settles on."""
        from rlsuite.core.drawing import captioned
        from rlsuite.lab.recording import learning_camera
        from rlsuite.lab.studies.films import film

        if not (isinstance(agent, BanditAgent) and agent.owns_run):
            return super().film(agent, env, seed)
        env = self.pair.env.make(seed)
        pupil = self.pair.build(env, seed)
        shoot = learning_camera(pupil)

        def pictures() -> Iterator[Array]:
            last = min(self.pair.budget.steps or 2**62, step_limit(env, None))
            for edge in span_edges(last, _FRAMES).tolist():
                pupil.learn(edge - pupil.num_timesteps, progress=False)
                yield captioned(shoot(), "while learning")

        return film(pictures(), env)

    def baselines(self, problems: range) -> Baselines | None:
        """Return the exact baselines, where the arms do not move."""
        setting = self.pair.env
        drawn = problems if setting.fresh_problems else [None]
        exact = random_regret(setting.make(0, for_scoring=True), drawn)
        if exact is None or setting.optimum is not None:
            return super().baselines(problems)
        return Baselines(exact, 0.0)

    @cached_property
    def _model(self) -> Any:
        """An untrained agent, whose env and options `play_runs` copies for each seed."""
        return self.pair.build(self.pair.env.make(0), 0)

    def _together(self, seeds: Sequence[int], filmed: int | None) -> list[Result]:
        pair, steps = self.pair, self.pair.budget.steps or 0
        every = evaluation_interval(pair, seeds[0])
        marks = list(range(every, steps + 1, every)) if every else []
        # Without a report nobody reads the curve, and it would cost more than the pulls.
        stride = _curve_interval(steps)
        edges = [] if filmed is None else list(range(stride, steps + 1, stride))
        agent, stops, fresh = self._model, sorted({*marks, *edges}), pair.env.fresh_problems
        if filmed is not None and not self._warm:  # The first call loads code.
            play_runs(agent, 1, 1, fresh_problems=fresh)
            self._warm = True
        began = work_clock()
        runs = play_runs(agent, np.array(seeds), steps, fresh_problems=fresh, checkpoints=stops)
        seconds, episodes = (work_clock() - began) / len(seeds), len(runs.episode_ends)
        train = np.empty((len(seeds), len(edges), 2))
        train[..., 0], train[..., 1] = edges, runs.regrets[:, np.searchsorted(stops, edges)]
        greedy = np.empty((len(seeds), len(marks), 3))
        greedy[..., 0], greedy[..., 1] = marks, np.multiply(marks, seconds / steps)
        greedy[..., 2] = runs.greedy_returns[:, np.searchsorted(stops, marks)]
        final = runs.greedy_returns[:, -1]
        train_returns = runs.episode_returns.sum(axis=1) / (episodes or np.nan)
        columns = final, runs.optimum, train_returns, runs.regrets[:, -1]
        reference, episode_steps = runs.reference, step_limit(agent.env, None)
        rows = [
            {
                "mean_return": mean,
                "standard_error": 0.0,
                "optimum": optimum,
                "regret": optimum - mean,
                "train_return": train_return,
                "cumulative_regret": regret,
                "steps": steps,
                "episodes": episodes,
                "seconds": seconds,
                "reference": reference,
                "episode_steps": episode_steps,
            }
            for mean, optimum, train_return, regret in zip(
                *(c.tolist() for c in columns), strict=True
            )
        ]
        curves: Any = (each if each.size else repeat(each[0]) for each in (train, greedy))
        results = list(map(Result, seeds, rows, *curves))
        if filmed is not None and filmed in seeds:
            results[seeds.index(filmed)].animation = self.film(agent, agent.env, filmed)
        return results


def _curve_interval(steps: int) -> int:
    return max(1, steps // CURVE_POINTS)


def _regret_so_far(agent: Any) -> float:
    history = agent.history
    under_way = agent._tally.sums[1 + history.info_keys.index("regret")]
    return float(history.info["regret"].sum() + under_way)
