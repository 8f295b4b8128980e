"""One run of a study: one agent, on one env, from one seed."""

import math
import threading
import traceback
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rlsuite.core.arrays import Array
from rlsuite.core.jit import work_clock
from rlsuite.core.pacing import Callback
from rlsuite.lab.baselines import baselines
from rlsuite.lab.evaluation import Score, evaluate
from rlsuite.lab.plot import binned, span_edges
from rlsuite.lab.studies.pairs import Pair

CURVE_POINTS = 50
_EVALUATIONS, _STEPS_PER_EVALUATION, _CHECKPOINT_EPISODES = 20, 2500, 10
_ANIMATION_STEPS = 60
_BASELINE_PROBLEMS = 20
_drawing = threading.Lock()  # pygame's fonts are shared.


@dataclass
class Result:
    """What a run leaves."""

    seed: int
    #: Its columns of the results. A failed run has only "error".
    row: dict[str, Any]
    #: Rows of steps and the mean return of the episodes played there while learning.
    train: Array = field(default_factory=lambda: np.zeros((0, 2)))
    #: Rows of steps, seconds and the greedy policy's mean return.
    greedy: Array = field(default_factory=lambda: np.zeros((0, 3)))
    animation: bytes | None = None


class Runner:
    """Runs one pair from any seed, and keeps what those runs can share."""

    def __init__(self, pair: Pair, stop: threading.Event | None = None) -> None:
        self._pair, self._stop = pair, stop
        self._envs: tuple[Any, Any] | None = None
        self._exact = False

    def runs(self, seeds: Sequence[int], filmed: int | None) -> Iterator[Result]:
        """Yield a result for each seed in turn. The run of the seed `filmed` is animated."""
        for seed in seeds:
            try:
                result = self._run(seed, seed == filmed) if self._pair.agent else self._baselines()
            except (Exception, SystemExit) as error:
                self._envs = None
                place = traceback.extract_tb(error.__traceback__)[-1]
                file = place.filename.replace("\\", "/").rpartition("/")[2]
                cause = f"{type(error).__name__}: {error} ({file}, line {place.lineno})"
                result = Result(seed, {"error": cause})
            if self._stop is not None and self._stop.is_set():
                return
            yield result

    def _episodes(self, env: Any) -> int:
        default = getattr(env.unwrapped, "evaluation_episodes", 100)
        return int(self._pair.budget.evaluation_episodes or default)

    def _score(
        self, agent: Any, env: Any, episodes: int, seed: int, optimum: float | None
    ) -> Score:
        """Evaluate, without playing episodes that an exact score has no use for."""
        score = evaluate(
            agent, env, episodes=1 if self._exact else episodes, seed=seed, optimum=optimum
        )
        if self._exact and not score.exact:
            score = evaluate(agent, env, episodes=episodes, seed=seed, optimum=optimum)
        self._exact = score.exact
        return score

    def _run(self, seed: int, film: bool) -> Result:
        setting, budget = self._pair.env, self._pair.budget
        env, test_env = self._envs or (setting.make(seed), None)
        agent = self._pair.build(env, seed)
        if test_env is None:
            shares_env = agent.owns_run and setting.test is None
            test_env = env if shares_env else setting.make(seed, for_scoring=True)
        if (agent.owns_run or agent.loop == "fused") and not setting.fresh_problems:
            self._envs = env, test_env
        episodes = self._episodes(test_env)
        checkpoints = _Checkpoints(
            self._pair,
            # The seed differs from the final score's. No reference is needed on the way.
            lambda: self._score(
                agent, test_env, min(episodes, _CHECKPOINT_EPISODES), seed + 2**61, 0
            ),
        )
        agent.learn(
            budget.steps,
            seconds=budget.seconds,
            callback=checkpoints.callbacks,
            progress=False,
            stop=self._stop,
        )
        seconds = checkpoints.seconds()
        if self._stop is not None and self._stop.is_set():
            return Result(seed, {})
        score = self._score(agent, test_env, episodes, seed, setting.optimum)
        history = agent.history
        returns, regrets = history.returns, history.info.get("regret")
        row = {
            "mean_return": score.mean,
            "standard_error": score.standard_error,
            "optimum": score.optimum,
            "regret": score.regret,
            "train_return": float(returns.mean()) if returns.size else None,
            "cumulative_regret": None,
            "steps": agent.num_timesteps,
            "episodes": returns.size,
            "seconds": seconds,
            "reference": score.reference,
            "ranked_by": "regret" if regrets is None else "cumulative_regret",
        }
        if returns.size and regrets is not None:
            row["cumulative_regret"] = float(regrets.sum())
        elif returns.size and score.optimum is not None and setting.test is None:
            row["cumulative_regret"] = float((score.optimum - returns).sum())
        edges = span_edges(agent.num_timesteps, CURVE_POINTS)
        train = np.column_stack([edges, binned(history, edges)])
        greedy = np.array(checkpoints.rows).reshape(-1, 3)
        return Result(seed, row, train, greedy, _animation(agent, test_env) if film else None)

    def _baselines(self) -> Result:
        setting = self._pair.env
        problems = range(_BASELINE_PROBLEMS if setting.fresh_problems else 1)
        envs = (setting.make(seed, for_scoring=True) for seed in problems)
        found = [baselines(env, self._episodes(env), setting.optimum) for env in envs]
        if found[0] is None:
            return Result(0, {})
        means = np.mean(np.array(found), axis=0).tolist()
        return Result(0, dict(zip(found[0]._fields, means, strict=True)))


class _Checkpoints:
    """Scores the greedy policy at even shares of the budget, off the run's clock."""

    def __init__(self, pair: Pair, score: Any) -> None:
        self._budget, self._score = pair.budget, score
        steps, count = pair.budget.steps, pair.budget.evaluations
        if count is None:
            count = (
                _EVALUATIONS if steps is None else min(_EVALUATIONS, steps // _STEPS_PER_EVALUATION)
            )
        self._count, self.rows = count, list[tuple[int, float, float]]()
        self.callbacks = []
        if count:
            every = 1 if steps is None else max(1, steps // count)
            self.callbacks.append(Callback(self._by_time if steps is None else self._take, every))
        self._began = work_clock()

    def seconds(self) -> float:
        """Return the time spent learning so far."""
        return work_clock() - self._began

    def _take(self, agent: Any) -> None:
        seconds = self.seconds()
        self.rows.append((agent.num_timesteps, seconds, self._score().mean))
        self._began = work_clock() - seconds

    def _by_time(self, agent: Any) -> None:
        interval = (self._budget.seconds or math.inf) / self._count
        steps_in_interval = agent.num_timesteps * interval / max(self.seconds(), 1e-9)
        self.callbacks[0].every = max(1, int(steps_in_interval / 10))
        if self.seconds() >= (len(self.rows) + 0.9) * interval:
            self._take(agent)


def _animation(agent: Any, env: Any) -> bytes | None:
    from rlsuite.lab.recording import frames, gif

    if "rgb_array" not in env.metadata.get("render_modes", ()):
        return None
    with _drawing:
        try:
            pictures = frames(agent, env, max_steps=_ANIMATION_STEPS)
            return gif(pictures, env.metadata.get("render_fps", 10))
        except Exception:  # An env that fails to draw has still been learned and scored.
            return None
