"""A model learned from experience: for each state and action, the outcomes seen and how often."""

from typing import Any, NamedTuple

import numpy as np

from rlsuite.agents.tabular.table import Table, best_value
from rlsuite.core.arrays import Array, grown, padded
from rlsuite.core.jit import kernel
from rlsuite.core.snapshots import indices_within

PAIRS, OUTCOMES = range(2)
STATE, ACTION = range(2)
NEXT_STATE, ENDS, EARLIER = range(3)
COUNT, MEAN_REWARD = range(2)
#: The arrays that `with_room` lengthens.
GROWING = ("pairs", "links", "tallies")


class Model(NamedTuple):
    """The outcomes of each pair, as a linked list. Outcome 0 stands for none."""

    #: How many rows of `pairs` and of `links` are in use.
    used: Array
    #: The state and action of each pair that has been tried.
    pairs: Array
    #: For each state and action, its newest outcome.
    newest: Array
    #: For each outcome: the next state, whether it terminates, and the pair's outcome before it.
    links: Array
    #: For each outcome: how often it was seen, and its mean reward.
    tallies: Array
    #: The mask last seen in each state.
    masks: Array


def new_model(shape: tuple[int, ...]) -> Model:
    """Return an empty model for a table of this shape."""
    used = padded(2, np.int64)
    used[OUTCOMES] = 1
    return Model(
        used,
        np.zeros((64, 2), np.int64),
        np.zeros(shape, np.int64),
        np.zeros((64, 3), np.int64),
        np.zeros((64, 2)),
        np.zeros(shape, np.int8),
    )


def with_room(model: Model) -> Model:
    """Return the model with room for twice as many outcomes."""
    rows = 2 * len(model.links)
    return model._replace(**{name: grown(getattr(model, name), rows) for name in GROWING})


def is_sound(model: Model) -> bool:
    """Return whether a model from a file has valid indices and no circular list."""
    (pairs, outcomes), (states, actions) = model.used, model.newest.shape
    return bool(
        0 <= pairs == np.count_nonzero(model.newest)
        and pairs < outcomes < len(model.links) == len(model.tallies) == len(model.pairs)
        and indices_within(model.pairs[:, STATE], states)
        and indices_within(model.pairs[:, ACTION], actions)
        and indices_within(model.newest, outcomes)
        and indices_within(model.links[:, NEXT_STATE], states)
        and indices_within(model.links[:, EARLIER], outcomes)
        and (model.links[1:outcomes, EARLIER] < np.arange(1, outcomes)).all()
    )


@kernel
def remember(model: Model, state: Any, action: Any, next_state: Any, step: Any) -> bool:
    """Count the outcome of a `Transition`. Return whether the model now needs more room."""
    outcome = newest = model.newest[state, action]
    while outcome and not (
        model.links[outcome, NEXT_STATE] == np.int64(next_state)
        and model.links[outcome, ENDS] == step.terminated
    ):
        outcome = model.links[outcome, EARLIER]
    if not newest:
        pair = model.used[PAIRS]
        model.pairs[pair, STATE], model.pairs[pair, ACTION] = state, action
        model.used[PAIRS] += 1
    if not outcome:
        outcome = model.newest[state, action] = model.used[OUTCOMES]
        model.links[outcome, NEXT_STATE], model.links[outcome, ENDS] = next_state, step.terminated
        model.links[outcome, EARLIER] = newest
        model.used[OUTCOMES] += 1
    tally = model.tallies[outcome]
    tally[COUNT] += 1
    tally[MEAN_REWARD] += (step.reward - tally[MEAN_REWARD]) / tally[COUNT]
    if not step.terminated:
        for offered in range(step.next_mask.size):
            model.masks[next_state, offered] = step.next_mask[offered]
    return bool(model.used[OUTCOMES] == len(model.links))


@kernel
def expected_target(model: Model, table: Table, state: Any, action: Any) -> float:
    """Return R + gamma * max Q(S', a), averaged over the outcomes that a tried pair has had."""
    total = count = 0.0
    outcome = model.newest[state, action]
    while outcome:
        target = model.tallies[outcome, MEAN_REWARD]
        if not model.links[outcome, ENDS]:
            next_state = np.uint64(model.links[outcome, NEXT_STATE])
            target += table.gamma * best_value(table.q, next_state, model.masks[next_state])
        total += model.tallies[outcome, COUNT] * target
        count += model.tallies[outcome, COUNT]
        outcome = model.links[outcome, EARLIER]
    return total / count
