"""A model learned from experience: for each state and action, the outcomes seen and how often."""

import math
from typing import Any, NamedTuple

import numpy as np

from rlsuite.agents.tabular.base import TabularAgent
from rlsuite.agents.tabular.table import Table, best_value, pair_of, state_of
from rlsuite.core.arrays import Array, padded
from rlsuite.core.contracts import Transition
from rlsuite.core.jit import kernel
from rlsuite.core.snapshots import indices_within

PAIRS, OUTCOMES, BACKUPS = range(3)
STATE, ACTION, NEXT_STATE, ENDS, EARLIER, EARLIER_ARRIVAL = range(6)
COUNT, MEAN_REWARD = range(2)
SEEN, MEAN, SQUARES = range(3)
#: A world looks deterministic while it takes this many steps for each pair's further outcome.
_STEADY = 50


class Model(NamedTuple):
    """Outcomes in two linked lists: those of each pair, and those that lead to each state.

    Outcome 0 stands for none. In a world that looks deterministic, a pair's second outcome is
    taken for a change: the first is set aside, with its count negated, until anything but the
    second occurs.
    """

    #: How many rows of `pairs` and of `links` are in use, and how many values have been updated.
    used: Array
    #: The state and action of each pair that has been tried.
    pairs: Array
    #: For each state and action: its newest outcome, and the sum of the counts not set aside.
    newest: Array
    totals: Array
    #: For each state, the newest outcome that leads there without terminating.
    arrivals: Array
    #: For each outcome: its pair, next state, whether it terminates, and its place in both lists.
    links: Array
    #: For each outcome: how often it was seen, and its mean reward.
    tallies: Array
    #: The mask last seen in each state.
    masks: Array
    #: The number of all rewards, their mean, and their summed squares about it.
    rewards: Array

    def fits(self, shape: tuple[int, ...]) -> bool:
        """Return whether a model from a file has valid indices and no circular list."""
        (pairs, outcomes, _), (states, actions), links = self.used, shape, self.links
        return bool(
            0 <= pairs == np.count_nonzero(self.newest)
            and pairs < outcomes < len(links) == len(self.tallies) == len(self.pairs)
            and all(indices_within(rows[:, STATE], states) for rows in (self.pairs, links))
            and all(indices_within(rows[:, ACTION], actions) for rows in (self.pairs, links))
            and indices_within(links[:, NEXT_STATE], states)
            and all(indices_within(heads, outcomes) for heads in (self.newest, self.arrivals))
            and indices_within(links[:, EARLIER:], outcomes)
            and (links[1:outcomes, EARLIER:] < np.arange(1, outcomes)[:, None]).all()
        )


def new_model(shape: tuple[int, ...]) -> Model:
    """Return an empty model for a table of this shape."""
    used = padded(3, np.int64)
    used[OUTCOMES] = 1
    return Model(
        used,
        pairs=np.zeros((256, 2), np.uint32),
        newest=np.zeros(shape, np.uint32),
        totals=np.zeros(shape),
        arrivals=np.zeros(shape[0], np.uint32),
        links=np.zeros((256, 6), np.uint32),
        tallies=np.zeros((256, 2)),
        masks=np.zeros(shape, np.int8),
        rewards=padded(3),
    )


class ModelAgent(TabularAgent):
    """A learner whose memory has a field `model`."""

    growing = ("model.pairs", "model.links", "model.tallies")
    centres = False

    @property
    def backups(self) -> int:
        """How many times a value in `q` has been updated, by real steps or by planning."""
        return int(self.memory.model.used[BACKUPS])


@kernel
def _add_outcome(model: Model, state: Any, action: Any, next_state: Any, ends: bool) -> Any:
    outcome, earlier = np.uint32(model.used[OUTCOMES]), model.newest[state, action]
    link = model.links[outcome]
    link[STATE], link[ACTION], link[NEXT_STATE], link[ENDS] = state, action, next_state, ends
    link[EARLIER], model.newest[state, action] = earlier, outcome
    if not ends:
        link[EARLIER_ARRIVAL], model.arrivals[next_state] = model.arrivals[next_state], outcome
    steady = _STEADY * (model.used[OUTCOMES] - model.used[PAIRS]) <= model.rewards[SEEN]
    if not earlier:
        model.pairs[model.used[PAIRS], STATE] = state
        model.pairs[model.used[PAIRS], ACTION] = action
        model.used[PAIRS] += 1
    elif steady and not model.links[earlier, EARLIER]:
        model.tallies[earlier, COUNT] *= -1
        model.totals[state, action] = 0.0
    model.used[OUTCOMES] += 1
    return outcome


@kernel
def remember(model: Model, table: Table, step: Transition) -> int:
    """Count a step's outcome. Returns the status for `update`: 1 if the model needs more room."""
    (state, action), next_state = pair_of(table, step), state_of(table, step.next_obs)
    links, tallies = model.links, model.tallies
    outcome = newest = model.newest[state, action]
    while outcome and not (
        links[outcome, NEXT_STATE] == next_state and links[outcome, ENDS] == step.terminated
    ):
        outcome = links[outcome, EARLIER]
    earlier = links[newest, EARLIER]
    if outcome != newest and tallies[earlier, COUNT] < 0:
        tallies[earlier, COUNT] *= -1
        model.totals[state, action] += tallies[earlier, COUNT]
    if not outcome:
        outcome = _add_outcome(model, state, action, next_state, step.terminated)
    tally, rewards = tallies[outcome], model.rewards
    tally[COUNT] += 1
    tally[MEAN_REWARD] += (step.reward - tally[MEAN_REWARD]) / tally[COUNT]
    model.totals[state, action] += 1
    surprise = step.reward - rewards[MEAN]
    rewards[SEEN] += 1
    rewards[MEAN] += surprise / rewards[SEEN]
    rewards[SQUARES] += surprise * (step.reward - rewards[MEAN])
    for offered in range(step.mask.size):
        model.masks[state, offered] = step.mask[offered]
        if not step.terminated:
            model.masks[next_state, offered] = step.next_mask[offered]
    return int(model.used[OUTCOMES] == len(links))


@kernel
def reward_scale(model: Model) -> float:
    """Return the standard deviation of the rewards so far, or their size if all were equal."""
    seen, mean, squares = model.rewards[SEEN], model.rewards[MEAN], model.rewards[SQUARES]
    return math.sqrt(squares / seen) if squares > 0 else float(abs(mean))


@kernel
def expected_target(model: Model, q: Array, gamma: float, state: Any, action: Any) -> float:
    """Return R + gamma * max Q(S', a), averaged over the outcomes that a tried pair has had."""
    total, outcome = 0.0, model.newest[state, action]
    while outcome:
        target = model.tallies[outcome, MEAN_REWARD]
        if not model.links[outcome, ENDS]:
            next_state = model.links[outcome, NEXT_STATE]
            target += gamma * best_value(q, next_state, model.masks[next_state])
        total += max(model.tallies[outcome, COUNT], 0.0) / model.totals[state, action] * target
        outcome = model.links[outcome, EARLIER]
    return total
