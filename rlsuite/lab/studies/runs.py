"""One run of a study: one agent, on one env, from one seed."""

import math
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from rlsuite.core.arrays import Array
from rlsuite.core.history import span_edges, span_means
from rlsuite.core.jit import work_clock
from rlsuite.core.pacing import Callback
from rlsuite.lab.baselines import Baselines, baselines
from rlsuite.lab.evaluation import Score, evaluate
from rlsuite.lab.playing import env_for
from rlsuite.lab.studies.keys import is_users
from rlsuite.lab.studies.pairs import Pair
from rlsuite.lab.studies.spec import Budget

CURVE_POINTS = 50
_EVALUATIONS, _STEPS_PER_EVALUATION, _CHECKPOINT_EPISODES = 20, 2500, 10
_FEWEST_EVALUATIONS, _BASELINE_PROBLEMS = 10, 20


@dataclass(slots=True)
class Result:
    """What a run leaves."""

    seed: int
    #: Its columns of the results. A failed run has only "error". One that is ranked by its play
    #: while learning has "episode_steps", to put that regret on the scale of an episode. One
    #: whose env changes as it learns has "changing", and the baselines of the env that it reached.
    row: dict[str, Any]
    #: Rows of steps and the mean return of the episodes played there while learning; or, where
    #: the run is ranked by that play, the regret so far.
    train: Array = field(default_factory=lambda: np.zeros((0, 2)))
    #: Rows of steps, seconds and the greedy policy's mean return.
    greedy: Array = field(default_factory=lambda: np.zeros((0, 3)))
    animation: bytes | None = None
    #: The version of rlsuite that made it, if that is not this one.
    version: str | None = None


class Runner:
    """Runs one pair from any seed, and keeps what those runs can share.

    A family whose envs are studied in a way of their own names a subclass in its `runners`.
    """

    def __init__(self, pair: Pair, stop: threading.Event | None = None) -> None:
        self.pair, self._stop = pair, stop or threading.Event()
        self._envs: tuple[Any, Any] | None = None
        self._exact = self._warm = False

    @staticmethod
    def at_once(pair: Pair, agent: Any) -> int:
        """Return how many runs of this agent are worth handing to `runs` together, at the least."""
        return 1

    def runs(self, seeds: Sequence[int], filmed: int | None) -> Iterator[Result]:
        """Yield a result for each seed in turn. The run of the seed `filmed` is animated."""
        for seed in seeds:
            try:
                result = self._run(seed, seed == filmed) if self.pair.agent else self._unlearned()
            except (Exception, SystemExit) as error:
                self._envs = None
                cause = f"{type(error).__name__}: {error} ({_place(error)})"
                result = Result(seed, {"error": cause})
            if self._stop.is_set():
                return
            yield result

    def learn(self, agent: Any, callbacks: list[Callback]) -> Array:
        """Train for the budget, and return the curve of the play on the way."""
        budget, history = self.pair.budget, agent.history
        agent.learn(
            budget.steps,
            seconds=budget.seconds,
            callback=callbacks,
            progress=False,
            stop=self._stop,
        )
        edges = span_edges(agent.num_timesteps, CURVE_POINTS)
        return np.column_stack([edges, span_means(history.steps, history.returns, edges)])

    def regret_columns(self, agent: Any, score: Score) -> dict[str, Any]:
        """Return what a trained agent's row says of the regret while it learned."""
        returns = agent.history.returns
        if returns.size and score.optimum is not None and self.pair.env.test is None:
            return {"cumulative_regret": float((score.optimum - returns).sum())}
        return {}

    def film(self, agent: Any, env: Any, seed: int) -> bytes | None:
        """Return a GIF of the run that left this agent."""
        from rlsuite.lab.studies.films import episode_film

        return episode_film(agent, env)

    def baselines(self, problems: range) -> Baselines | None:
        """Return the env's baselines, as a mean over the problems of some seeds."""
        setting = self.pair.env
        envs = (setting.make(seed, for_scoring=True) for seed in problems)
        found = [baselines(env, self._episodes(env), setting.optimum) for env in envs]
        return found[0] and Baselines(*np.mean(np.array(found), axis=0).tolist())

    def _unlearned(self) -> Result:
        found = self.baselines(range(_BASELINE_PROBLEMS if self.pair.env.fresh_problems else 1))
        return Result(0, found._asdict() if found else {})

    def _run(self, seed: int, filmed: bool) -> Result:
        setting = self.pair.env
        env, test_env = self._envs or (setting.make(seed), None)
        agent = self.pair.build(env, seed)
        if test_env is None:
            shares_env = agent.owns_run and setting.test is None
            test_env = env if shares_env else setting.make(seed, for_scoring=True)
        if (agent.owns_run or agent.loop == "fused") and not setting.fresh_problems:
            self._envs = env, test_env
        episodes = self._episodes(test_env)
        fused = agent.loop == "fused"
        if fused and not self._warm:  # The first call of `learn` loads code.
            self.pair.build(env, seed).learn(1, progress=False)
            self._warm = True
        checkpoints = _Checkpoints(
            self.pair.budget,
            evaluation_interval(self.pair, seed),
            # The seed differs from the final score's. No reference is needed on the way.
            lambda: self._score(
                agent, test_env, min(episodes, _CHECKPOINT_EPISODES), seed + 2**61, 0
            ),
            one_thread=fused,
        )
        train = self.learn(agent, checkpoints.callbacks)
        seconds, returns = checkpoints.seconds(), agent.history.returns
        if self._stop.is_set():
            return Result(seed, {})
        score = self._score(agent, test_env, episodes, seed, setting.optimum)
        row = {
            "mean_return": score.mean,
            "standard_error": score.standard_error,
            "optimum": score.optimum,
            "regret": score.regret,
            "train_return": float(returns.mean()) if returns.size else None,
            "steps": agent.num_timesteps,
            "episodes": returns.size,
            "seconds": seconds,
            "reference": score.reference,
            "sampled": not score.exact,
        }
        if (reached := env_for(agent, test_env)) is test_env:
            row |= self.regret_columns(agent, score)
        else:  # The optimum is that of the last map, and says nothing of earlier episodes.
            found = baselines(reached, episodes, setting.optimum)
            row |= {"changing": True, **(found._asdict() if found else {})}
        greedy = np.array(checkpoints.rows).reshape(-1, 3)
        animation = self.film(agent, test_env, seed) if filmed else None
        return Result(seed, row, train, greedy, animation)

    def _episodes(self, env: Any) -> int:
        default = getattr(env.unwrapped, "evaluation_episodes", 100)
        return int(self.pair.budget.evaluation_episodes or default)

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


def _place(error: BaseException) -> str:
    """Return the innermost line of the user's own code on the way to an error, or else the last."""
    frames = list(traceback.walk_tb(error.__traceback__))
    own = [
        (frame, line)
        for frame, line in frames
        if is_users(sys.modules.get(frame.f_globals.get("__name__", "builtins")))
    ]
    frame, line = (own or frames)[-1]
    return f"{Path(frame.f_code.co_filename).name}, line {line}"


def evaluation_interval(pair: Pair, seed: int) -> int:
    """Return the steps between evaluations on the way, or 0 for none.

    They cost more than a short run itself, so of many short runs only the first have them.
    """
    budget = pair.budget
    if budget.steps is None:
        return int(budget.evaluations != 0)
    fitting = min(_EVALUATIONS, budget.steps // _STEPS_PER_EVALUATION)
    if fitting < _FEWEST_EVALUATIONS:
        fitting = _FEWEST_EVALUATIONS * (seed in pair.first_seeds)
    count = fitting if budget.evaluations is None else budget.evaluations
    return count and max(1, budget.steps // count)


class _Checkpoints:
    """Scores the greedy policy at even shares of the budget, off the run's clock."""

    def __init__(
        self, budget: Budget, every: int, score: Callable[[], Score], *, one_thread: bool
    ) -> None:
        self._budget, self._score = budget, score
        self.rows: list[tuple[int, float, float]] = []
        take = self._by_time if budget.steps is None else self._take
        # A thread's own time leaves out its waits for the GIL. Windows counts it too coarsely.
        self._own_time = one_thread and budget.seconds is None and sys.platform != "win32"
        self.callbacks = [Callback(take, every)] if every else []
        self._start(0.0)

    def seconds(self) -> float:
        """Return the time spent learning so far."""
        passed = work_clock() - self._began
        return min(passed, time.thread_time() - self._thread_began) if self._own_time else passed

    def _start(self, seconds: float) -> None:
        self._began, self._thread_began = work_clock() - seconds, time.thread_time() - seconds

    def _take(self, agent: Any) -> None:
        seconds = self.seconds()
        self.rows.append((agent.num_timesteps, seconds, self._score().mean))
        self._start(seconds)

    def _by_time(self, agent: Any) -> None:
        interval = (self._budget.seconds or math.inf) / (self._budget.evaluations or _EVALUATIONS)
        steps_in_interval = agent.num_timesteps * interval / max(self.seconds(), 1e-9)
        self.callbacks[0].every = max(1, int(steps_in_interval / 10))
        if self.seconds() >= (len(self.rows) + 0.9) * interval:
            self._take(agent)
