"""One run of a study: one agent, on one env, from one seed."""

import math
import threading
import traceback
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

import numpy as np

from rlsuite.core.arrays import Array
from rlsuite.core.fusion import step_limit
from rlsuite.core.history import span_edges, span_means
from rlsuite.core.jit import work_clock
from rlsuite.core.pacing import Callback
from rlsuite.lab.baselines import Baselines, baselines
from rlsuite.lab.evaluation import Score, evaluate
from rlsuite.lab.studies.pairs import Pair
from rlsuite.lab.studies.spec import Budget

CURVE_POINTS = 50
_EVALUATIONS, _STEPS_PER_EVALUATION, _CHECKPOINT_EPISODES = 20, 2500, 10
_ANIMATION_STEPS, _LEARNING_FRAMES = 60, 20
_BASELINE_PROBLEMS = 20
_drawing = threading.Lock()  # pygame's fonts are shared.


@dataclass
class Result:
    """What a run leaves."""

    seed: int
    #: Its columns of the results. A failed run has only "error". One that is ranked by its play
    #: while learning has "episode_steps", to put that regret on the scale of an episode.
    row: dict[str, Any]
    #: Rows of steps and the mean return of the episodes played there while learning; or, where
    #: the env reports its exact regret, the regret so far.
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
        try:
            together = self._bandit_runs(seeds, filmed)
        except Exception:  # Run one by one, each failure is recorded with its cause.
            together = None
        for result in together or (self._guarded(seed, seed == filmed) for seed in seeds):
            if self._stop is not None and self._stop.is_set():
                return
            yield result

    def _guarded(self, seed: int, film: bool) -> Result:
        try:
            return self._run(seed, film) if self._pair.agent else self._baselines()
        except (Exception, SystemExit) as error:
            self._envs = None
            place = traceback.extract_tb(error.__traceback__)[-1]
            where = f"{Path(place.filename).name}, line {place.lineno}"
            return Result(seed, {"error": f"{type(error).__name__}: {error} ({where})"})

    def _bandit_runs(self, seeds: Sequence[int], filmed: int | None) -> list[Result] | None:
        """Play all the seeds in one compiled call, if the pair is a bandit that allows it."""
        pair, setting, steps = self._pair, self._pair.env, self._pair.budget.steps
        if not pair.is_bandit:
            return None
        if not steps or pair.budget.seconds or setting.test or setting.optimum is not None:
            return None
        from rlsuite.lab.bandit_runs import study_block

        began, every = work_clock(), _evaluation_interval(pair.budget)
        marks = list(range(every, steps + 1, every)) if every else []
        # Without a report nobody reads the curve, and it would cost more than the pulls.
        stride = _regret_interval(steps)
        edges = [] if filmed is None else list(range(stride, steps + 1, stride))
        agent, stops = pair.build(setting.make(seeds[0]), seeds[0]), sorted({*marks, *edges})
        fresh = setting.fresh_problems
        runs = study_block(agent, seeds, steps, fresh_problems=fresh, checkpoints=stops)
        if runs is None:
            return None
        seconds, episodes = (work_clock() - began) / len(seeds), len(runs.episode_ends)
        train = np.empty((len(seeds), len(edges), 2))
        train[..., 0], train[..., 1] = edges, runs.regrets[:, np.searchsorted(stops, edges)]
        greedy = np.empty((len(seeds), len(marks), 3))
        greedy[..., 0], greedy[..., 1] = marks, np.multiply(marks, seconds / steps)
        greedy[..., 2] = runs.greedy_returns[:, np.searchsorted(stops, marks)]
        final = runs.greedy_returns[:, -1]
        columns = {
            "mean_return": final,
            "optimum": runs.optimum,
            "regret": runs.optimum - final,
            "train_return": runs.episode_returns.sum(axis=1) / (episodes or np.nan),
            "cumulative_regret": runs.regrets[:, -1],
        }
        shared: dict[str, Any] = {
            "standard_error": 0.0,
            "steps": steps,
            "episodes": episodes,
            "seconds": seconds,
        }
        shared |= {"reference": runs.reference, "episode_steps": step_limit(agent.env, None)}
        rows = (
            dict(zip(columns, row, strict=True), **shared)
            for row in np.transpose([*columns.values()]).tolist()
        )
        results = list(map(Result, seeds, rows, train, greedy))
        if filmed is not None and filmed in seeds:
            results[seeds.index(filmed)].animation = self._learning_film(filmed)
        return results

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
        regrets: list[tuple[int, float]] = []
        if "regret" in agent.history.info_keys and budget.steps:
            note = Callback(
                lambda _: regrets.append((agent.num_timesteps, _regret_so_far(agent))),
                _regret_interval(budget.steps),
            )
            checkpoints.callbacks.append(note)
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
        returns, online = history.returns, "regret" in history.info_keys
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
        }
        if online:
            row["cumulative_regret"] = _regret_so_far(agent)
            row["episode_steps"] = float(score.lengths.mean())
        elif returns.size and score.optimum is not None and setting.test is None:
            row["cumulative_regret"] = float((score.optimum - returns).sum())
        if online:
            train = np.array(regrets, float).reshape(-1, 2)
        else:
            edges = span_edges(agent.num_timesteps, CURVE_POINTS)
            train = np.column_stack([edges, span_means(history.steps, returns, edges)])
        result = Result(seed, row, train, np.array(checkpoints.rows).reshape(-1, 3))
        if film and online and agent.owns_run and self._pair.is_bandit:
            result.animation = self._learning_film(seed)
        elif film:
            result.animation = _animation(lambda: _episode(agent, test_env), test_env)
        return result

    def _learning_film(self, seed: int) -> bytes | None:
        """Film a bandit agent's first episode, which shows more than the arm that it settles on."""
        from rlsuite.core.drawing import captioned

        env = self._pair.env.make(seed)
        agent, core = self._pair.build(env, seed), cast(Any, env.unwrapped)

        def pictures() -> Iterator[Array]:
            last = min(self._pair.budget.steps or 2**62, step_limit(env, None))
            for edge in span_edges(last, _LEARNING_FRAMES).tolist():
                agent.learn(edge - agent.num_timesteps, progress=False).show_run()
                yield captioned(core.picture(agent), "while learning")

        return _animation(pictures, env)

    def _baselines(self) -> Result:
        setting = self._pair.env
        problems = range(_BASELINE_PROBLEMS if setting.fresh_problems else 1)
        if setting.optimum is None and "Bandit" in str(setting.source):
            from rlsuite.lab.bandit import random_regret

            drawn = problems if setting.fresh_problems else [None]
            if (exact := random_regret(setting.make(0, for_scoring=True), drawn)) is not None:
                return Result(0, Baselines(exact, 0.0)._asdict())
        envs = (setting.make(seed, for_scoring=True) for seed in problems)
        found = [baselines(env, self._episodes(env), setting.optimum) for env in envs]
        if found[0] is None:
            return Result(0, {})
        means = np.mean(np.array(found), axis=0).tolist()
        return Result(0, dict(zip(found[0]._fields, means, strict=True)))


def _evaluation_interval(budget: Budget) -> int:
    """Return the steps between evaluations on the way, or 0 for none."""
    if budget.steps is None:
        return int(budget.evaluations != 0)
    fitting = min(_EVALUATIONS, budget.steps // _STEPS_PER_EVALUATION)
    count = fitting if budget.evaluations is None else budget.evaluations
    return count and max(1, budget.steps // count)


class _Checkpoints:
    """Scores the greedy policy at even shares of the budget, off the run's clock."""

    def __init__(self, pair: Pair, score: Any) -> None:
        self._budget, self._score = pair.budget, score
        self.rows: list[tuple[int, float, float]] = []
        take = self._by_time if pair.budget.steps is None else self._take
        every = _evaluation_interval(pair.budget)
        self.callbacks = [Callback(take, every)] if every else []
        self._began = work_clock()

    def seconds(self) -> float:
        """Return the time spent learning so far."""
        return work_clock() - self._began

    def _take(self, agent: Any) -> None:
        seconds = self.seconds()
        self.rows.append((agent.num_timesteps, seconds, self._score().mean))
        self._began = work_clock() - seconds

    def _by_time(self, agent: Any) -> None:
        interval = (self._budget.seconds or math.inf) / (self._budget.evaluations or _EVALUATIONS)
        steps_in_interval = agent.num_timesteps * interval / max(self.seconds(), 1e-9)
        self.callbacks[0].every = max(1, int(steps_in_interval / 10))
        if self.seconds() >= (len(self.rows) + 0.9) * interval:
            self._take(agent)


def _regret_interval(steps: int) -> int:
    return max(1, steps // CURVE_POINTS)


def _regret_so_far(agent: Any) -> float:
    history = agent.history
    under_way = agent._tally.sums[1 + history.info_keys.index("regret")]
    return float(history.info["regret"].sum() + under_way)


def _episode(agent: Any, env: Any) -> Iterator[Array]:
    from rlsuite.lab.recording import frames

    return frames(agent, env, max_steps=_ANIMATION_STEPS)


def _animation(pictures: Callable[[], Iterator[Array]], env: Any) -> bytes | None:
    from rlsuite.lab.recording import gif

    if "rgb_array" not in env.metadata.get("render_modes", ()):
        return None
    with _drawing:
        try:
            return gif(pictures(), env.metadata.get("render_fps", 10))
        except Exception:  # An env that fails to draw has still been learned and scored.
            return None
