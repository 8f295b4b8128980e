"""What all policy searchers share: generations, normalisation, the winner and the budget."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from rlsuite.agents.search import players
from rlsuite.agents.search.optimizers import MAX_NUMBERS, Optimizer
from rlsuite.agents.search.players import Jobs, Player
from rlsuite.agents.search.policies import Shape, exploring
from rlsuite.core import checks
from rlsuite.core.agent import Detached
from rlsuite.core.arrays import Array
from rlsuite.core.contracts import Kernels
from rlsuite.core.fusion import step_limit
from rlsuite.core.history import END, LENGTH, RETURN
from rlsuite.core.jit import kernel
from rlsuite.core.loops import STEPS
from rlsuite.core.online import CompiledAgent
from rlsuite.core.rng import derive_seeds
from rlsuite.core.snapshots import checked_like

_FRESH_SEEDS, _MOST_TRIALS = 2**33, 4
_MAX_EPISODES = 2**22


class Played(NamedTuple):
    """Episodes, with a row for each policy and a column for each seed."""

    returns: Array
    lengths: Array


@kernel
def _ignore(memory: Any, transition: Any, rng: Array) -> int:
    return 0


class PolicySearch(CompiledAgent):
    """An agent that tries out whole policies, a generation at a time.

    In a generation every candidate plays the same seeded episodes. In a trial on other, fresh ones,
    a challenger, which the optimiser recommended, meets the winner so far. It replaces the winner
    unless it falls behind: in one trial at first, and later, when differences are finer, in up to
    four. The agent acts as the winner does. Observations are normalised by the mean and standard
    deviation of all the challengers' episodes, and each policy keeps the values it was bred on.

    Episodes are played ahead in batches, and nothing is learned from a generation until the budget
    has covered all its steps. So budgets are exact, and ``learn(a).learn(b)`` is ``learn(a + b)``.

    A subclass calls `search` in its constructor.

    Attributes
    ----------
    optimizer : Optimizer
    """

    transient = (*CompiledAgent.transient, "_jobs", "_played", "_player")
    _jobs: Jobs

    def search(
        self,
        shape: Shape,
        optimizer: Optimizer,
        episodes: int,
        trial_episodes: int,
        max_steps: int | None,
        threads: int | None,
        vectorization_mode: str | None,
    ) -> None:
        """Check the options that all searchers have, and get ready to search."""
        self._shape, self.optimizer = shape, optimizer
        most = _MAX_EPISODES // optimizer.population
        self._episodes = checks.integer("episodes", episodes, 1, most)
        most = min(2**16, MAX_NUMBERS // (1 + 2 * shape.normalised))
        self._trials = checks.integer("trial_episodes", trial_episodes, 1, most)
        self._threads = None if threads is None else checks.integer("threads", threads, 1, 1024)
        self._mode = vectorization_mode
        if vectorization_mode is not None:
            checks.choice("vectorization_mode", vectorization_mode, ("sync", "async"))
        self._limit = step_limit(self.env, max_steps)
        #: The count, mean and variance of each observation.
        self._statistics = self._first_statistics()
        #: The challenger's lead over the winner, and the number of trials that it has had.
        self._contest = np.zeros(2)
        self._recorded = 0
        self.memory = shape.policy()
        self._challenger = self._genomes(optimizer.best[None])[0]
        self.memory.genome[:] = self._challenger

    @property
    def kernels(self) -> Kernels:  # type: ignore[override]
        """The winner's kernels. Single steps teach it nothing."""
        return Kernels(exploring(self._shape.kernel), _ignore, self._shape.kernel)

    @property
    def loop(self) -> str:
        """How `learn` plays: "fused" if compiled with the env, and otherwise "plain"."""
        return "fused" if self._fused and self._mode is None else "plain"

    @property
    def generation(self) -> int:
        """The number of generations that have been bred."""
        return self.optimizer.generation

    def reseed(self, seed: int | None) -> None:
        """Restart all random streams from `seed`."""
        super().reseed(seed)
        if "optimizer" in vars(self):
            self.optimizer.rng = np.random.default_rng(self._seeds[0])
            vars(self).pop("_jobs", None)

    def show_run(self) -> None:
        """Play the episode that is being counted again, up to the step that has been reached."""
        jobs = vars(self).get("_jobs") or self._generation_jobs()
        job = min(self._recorded, len(jobs.seeds) - 1)
        replay = self._new_jobs(jobs.genomes, jobs.owners[job:][:1], jobs.seeds[job:][:1], ())
        steps = self.num_timesteps - self._counted()
        players.SinglePlayer(self.env, self._shape, steps, ()).play(replay, 0)

    def score(self, episodes: int = 100, *, seed: int = 0) -> float:
        """Return the winner's mean return on fresh episodes, which had no part in choosing it."""
        count = checks.integer("episodes", episodes, 1, _MAX_EPISODES)
        seeds = derive_seeds(checks.integer("seed", seed), count, purpose=_FRESH_SEEDS)
        return float(self._play_all(self.memory.genome[None], seeds).returns.mean())

    def play_population(self, vectors: Any, seeds: Any) -> Played:
        """Play each vector, such as `optimizer.ask` gives, for an episode from each seed.

        It counts towards no budget, and teaches nothing.
        """
        rows, size = np.asarray(vectors, float), self.optimizer.best.size
        if rows.ndim != 2 or rows.shape[1] != size:
            raise ValueError(f"Give rows of {size:,} numbers; got the shape {rows.shape}.")
        with np.errstate(over="ignore"):
            genomes = self._genomes(rows)
        if not all(map(self._shape.allows, genomes)):
            raise ValueError("Some of those rows are not policies: they are malformed or infinite.")
        checked = np.array([checks.integer("Each seed", seed, 0, 2**63 - 1) for seed in seeds], int)
        return self._play_all(genomes, checked)

    def stepper(self) -> Callable[[int, int], None]:
        """Return the function that plays a batch of episodes and counts them."""
        return self._advance

    def _advance(self, last_step: int, last_episode: int) -> None:
        if "_jobs" not in vars(self):
            self._played = 0
            self._jobs = self._generation_jobs()
        jobs, history, clock = self._jobs, self.history, self._tally.clock
        if self._played <= self._recorded and self._played < len(jobs.seeds):
            self._played = self._play(jobs, self._played)
        rows = jobs.rows[self._recorded : self._played][: last_episode - len(history)]
        rows[:, END] = np.maximum(self._counted() + rows[:, LENGTH].cumsum(), clock[STEPS])
        for end, length, *sums in rows.tolist():
            clock[STEPS] = min(end, last_step)
            if end > last_step:
                break
            history.append(end, length, sums)
            self._recorded += 1
        if self._recorded >= self._played == len(jobs.seeds):
            self._breed(jobs)

    def _counted(self) -> int:
        """Return the step at which the last recorded episode ended."""
        return int(self.history.log[len(self.history) - 1, END]) if len(self.history) else 0

    def _generation_jobs(self) -> Jobs:
        """Return the challenger's trial, then the winner's, then the candidates' episodes."""
        candidates, population = self._genomes(self.optimizer.ask()), self.optimizer.population
        genomes = np.vstack([candidates, self._challenger, self.memory.genome])
        drawn = derive_seeds(self._env_seed, self._trials + self._episodes, purpose=self.generation)
        trial_seeds, seeds = drawn[: self._trials], drawn[self._trials :]
        rivals = 1 if np.array_equal(*genomes[-2:]) else 2
        trial = np.repeat(population + np.arange(rivals), self._trials)
        if self.generation == 0:  # Nothing is recommended yet, but observations need sampling.
            trial = np.arange(trial.size) % population
        return self._new_jobs(
            genomes,
            np.concatenate([trial, np.repeat(np.arange(population), seeds.size)]),
            np.concatenate([np.tile(trial_seeds, rivals), np.tile(seeds, population)]),
            self.history.info_keys,
            self._trials,
        )

    def _breed(self, jobs: Jobs) -> None:
        first = len(jobs.seeds) - self.optimizer.population * self._episodes
        trials = jobs.rows[:first, RETURN].reshape(-1, self._trials).mean(axis=1)
        statistics = self._statistics_with(jobs)
        self._recorded = 0
        del self._jobs
        self.optimizer.tell(jobs.rows[first:, RETURN].reshape(-1, self._episodes).mean(axis=1))
        recommended = self._genomes(self.optimizer.best[None])[0]
        self._statistics = statistics
        self._contest += trials[0] - trials[-1], 1
        lead, held = self._contest
        won = lead >= 0 and held >= min(_MOST_TRIALS, self.generation / 8)
        if won:
            self.memory.genome[:] = recommended if self.generation == 1 else self._challenger
        if won or lead < 0:
            self._challenger, self._contest[:] = recommended, 0

    def _first_statistics(self) -> Array:
        """Guess from the bounds that observations fill their range, or else are about 1."""
        size = self._shape.normalised
        low, high = (b[:size].astype(float) for b in (self.obs_codec.low, self.obs_codec.high))
        bounded = (low > -1e9) & (high < 1e9)
        low, high = np.where(bounded, low, -2), np.where(bounded, high, 2)
        return np.array([np.zeros(size), (low + high) / 2, ((high - low) / 4) ** 2])

    def _statistics_with(self, jobs: Jobs) -> Array:
        """Pool the statistics so far with those of the trial's observations."""
        (count, mean, variance), size = self._statistics, self._shape.normalised
        new_count = jobs.rows[: self._trials, LENGTH].sum()
        with np.errstate(over="ignore", invalid="ignore"):
            shift, square = jobs.moments.sum(axis=0).reshape(2, size) / new_count
            gap = jobs.genomes[jobs.owners[0], :size] + shift - mean
            share = new_count / (count + new_count)
            pooled = (1 - share) * (variance + share * gap**2) + share * (square - shift**2).clip(0)
        statistics = np.array([count + new_count, mean + share * gap, pooled])
        if not (abs(statistics) < 1e36).all():
            raise FloatingPointError(
                f"{type(self).__name__} diverged: observations grew beyond 1e18. "
                "End the env's episodes before its state runs away, or scale its observations."
            )
        return statistics

    def _genomes(self, vectors: Array) -> Array:
        _, mean, variance = self._statistics
        spread = np.sqrt(variance)
        varies = spread > 1e-7 * abs(mean) + 1e-30
        return self._shape.genomes(vectors, mean, varies / np.where(varies, spread, 1))

    def _new_jobs(
        self, genomes: Array, owners: Any, seeds: Array, keys: tuple[str, ...], watched: int = 0
    ) -> Jobs:
        rows = np.zeros((len(seeds), RETURN + 1 + len(keys)))
        moments = np.zeros((watched, 2 * self._shape.normalised))
        return Jobs(genomes, np.array(owners, np.int64), seeds.astype(np.int64), rows, moments)

    def _play_all(self, genomes: Array, seeds: Array) -> Played:
        owners, played = np.repeat(np.arange(len(genomes)), seeds.size), 0
        jobs = self._new_jobs(genomes, owners, np.tile(seeds, len(genomes)), self.history.info_keys)
        while played < owners.size:
            played = self._play(jobs, played)
        rows = jobs.rows.reshape(len(genomes), seeds.size, jobs.rows.shape[1])
        return Played(rows[..., RETURN].copy(), rows[..., LENGTH].astype(np.int64))

    def _play(self, jobs: Jobs, first: int) -> int:
        if "_player" not in vars(self):
            self._player = self._new_player()
        stop = self._player.play(jobs, first)
        if not np.isfinite(jobs.rows[first:stop, RETURN]).all():
            raise ValueError("The env gave a reward of NaN or infinity. Rewards must be finite.")
        return stop

    def _new_player(self) -> Player:
        env, shape, limit, keys = self.env, self._shape, self._limit, self.history.info_keys
        if isinstance(env, Detached):
            raise ValueError("This agent has no env. To play, use load(path, env=env).")
        if self._mode is not None:
            return players.copies_player(env, self._mode, shape, limit, keys)
        if self._fused is not None:
            return players.FusedPlayer(env, self._fused.dynamics, shape, limit, self._threads)
        if players.CartPolePlayer.suits(env):
            width = self.optimizer.population * self._episodes + 2 * self._trials
            return players.CartPolePlayer(env, min(width, 1024), shape, limit)
        return players.SinglePlayer(env, shape, limit, keys)

    def get_state(self) -> dict[str, Any]:
        """Return the winner and the search. A half-played generation is played again on loading."""
        return {
            "winner": self.memory.genome,
            "challenger": self._challenger,
            "statistics": self._statistics,
            "contest": self._contest,
            "recorded": self._recorded,
            "optimizer": self.optimizer.get_state(),
        }

    def set_state(self, state: dict[str, Any]) -> None:
        """Take over what `get_state` returned, refusing genomes that the kernels could not run."""
        winner, challenger = (
            checked_like(name, state[name], self._challenger) for name in ("winner", "challenger")
        )
        statistics = checked_like("statistics", state["statistics"], self._statistics)
        sound = (abs(statistics) < 1e36).all() and (statistics[::2] >= 0).all()
        if not (sound and self._shape.allows(winner) and self._shape.allows(challenger)):
            raise ValueError("Its policy is malformed.")
        self.optimizer.set_state(state["optimizer"])
        self._recorded = checks.integer("recorded", state["recorded"])
        self.memory.genome[:], self._challenger = winner, challenger.copy()
        self._contest[:] = checked_like("contest", state["contest"], self._contest)
        self._statistics = statistics.copy()
