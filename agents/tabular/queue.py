"""A priority queue of pairs, and planning that works backwards from the largest errors."""

from typing import Any, NamedTuple

import numpy as np

from rlsuite.agents.tabular.dyna import back_up
from rlsuite.agents.tabular.model import (
    ACTION,
    COUNT,
    EARLIER_ARRIVAL,
    STATE,
    Model,
    expected_target,
)
from rlsuite.agents.tabular.table import Table, best_value
from rlsuite.core.arrays import Array, padded
from rlsuite.core.jit import kernel
from rlsuite.core.snapshots import indices_within


class Queue(NamedTuple):
    """A binary heap of pairs by the size of their errors. A pair is state * n_actions + action."""

    #: Entry 0 is the number of pairs in the heap, which starts at entry 1.
    heap: Array
    #: For each pair: where it is in the heap (0 for nowhere), and its target less its value.
    places: Array
    errors: Array

    def fits(self, shape: tuple[int, ...]) -> bool:
        """Return whether the heap and the places in a queue from a file agree."""
        count = self.heap[0]
        return bool(
            0 <= count == np.count_nonzero(self.places)
            and indices_within(self.heap[1:], self.places.size)
            and np.array_equal(self.places[self.heap[1 : count + 1]], np.arange(1, count + 1))
        )


def new_queue(pairs: int) -> Queue:
    """Return an empty queue for this many pairs."""
    return Queue(padded(pairs + 1, np.int32), padded(pairs, np.int32), padded(pairs))


@kernel
def _sift(queue: Queue, pair: int, place: int) -> None:
    """Put a pair where it belongs, starting from a vacant place."""
    heap, places, errors = queue
    size = abs(errors[pair])
    while place > 1 and abs(errors[heap[place >> 1]]) < size:
        heap[place] = heap[place >> 1]
        places[heap[place]], place = place, place >> 1
    while 2 * place <= heap[0]:
        child = 2 * place
        child += child < heap[0] and abs(errors[heap[child + 1]]) > abs(errors[heap[child]])
        if abs(errors[heap[child]]) <= size:
            break
        heap[place] = heap[child]
        places[heap[place]], place = place, child
    heap[place], places[pair] = pair, place


@kernel
def set_error(queue: Queue, pair: int, error: float, threshold: float) -> None:
    """Note a pair's error, and queue the pair if that exceeds `threshold`."""
    queue.errors[pair], place = error, np.int64(queue.places[pair])
    if not place and abs(error) > threshold:
        place = queue.heap[0] = queue.heap[0] + 1
    if place:
        _sift(queue, pair, int(place))


@kernel
def reconsider(
    table: Table, q: Array, model: Model, queue: Queue, state: Any, action: Any, threshold: float
) -> None:
    """Work out a tried pair's error afresh."""
    error = expected_target(model, q, table.gamma, state, action) - q[state, action]
    set_error(queue, np.int64(state) * q.shape[1] + np.int64(action), error, threshold)


@kernel
def sweep(
    table: Table, q: Array, model: Model, queue: Queue, most: int, threshold: float, known: float
) -> int:
    """Update up to `most` pairs, the largest error first, and return how many.

    When a state's value changes, each pair that leads there and has been tried `known` times gets
    its share of the change as an error. That costs one addition, however many outcomes it has.
    """
    heap, done = queue.heap, 0
    while done < most and heap[0]:
        pair, last = heap[1], heap[heap[0]]
        heap[0] -= 1
        if heap[0]:
            _sift(queue, last, 1)
        queue.places[pair] = 0
        if abs(queue.errors[pair]) <= threshold:
            continue
        state, action = np.uint64(pair // q.shape[1]), np.uint64(pair % q.shape[1])
        before = best_value(q, state, model.masks[state])
        target = expected_target(model, q, table.gamma, state, action)
        back_up(table, q, state, action, target)
        set_error(queue, pair, target - q[state, action], threshold)
        done += 1
        change = table.gamma * (best_value(q, state, model.masks[state]) - before)
        outcome = model.arrivals[state]
        while outcome and change:
            source, taken = model.links[outcome, STATE], model.links[outcome, ACTION]
            if table.visits[source, taken] >= known:
                share = max(model.tallies[outcome, COUNT], 0.0) / model.totals[source, taken]
                earlier = np.int64(source) * q.shape[1] + np.int64(taken)
                set_error(queue, earlier, queue.errors[earlier] + share * change, threshold)
            outcome = model.links[outcome, EARLIER_ARRIVAL]
    return done
