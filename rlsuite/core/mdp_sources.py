"""Readers that turn matrices, functions and toy-text tables into `FiniteMDP`'s stored form."""

from array import array
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rlsuite.core import checks
from rlsuite.core.arrays import Array


def read_arrays(
    P: Any, R: Any, start: ArrayLike | None, legal: ArrayLike | None, terminal: ArrayLike | None
) -> dict[str, Any]:
    """Read the arguments of `FiniteMDP.from_arrays`."""
    transitions, n_actions = _stack("P", P)
    n_states = transitions.shape[1]
    ends = _terminal_states(terminal, n_states)
    allowed = np.ones((n_states, n_actions), bool) if legal is None else np.array(legal, bool)
    if allowed.shape != (n_states, n_actions):
        raise ValueError(f"legal must have shape {(n_states, n_actions)}; got {allowed.shape}.")
    allowed[ends] = False
    counts = np.diff(transitions.indptr)
    if (empty := allowed.ravel() & (counts == 0)).any():
        state, action = divmod(int(empty.argmax()), n_actions)
        raise ValueError(
            f"The probabilities of state {state}, action {action} sum to 0. Make them sum to 1, "
            "or rule the action out with legal=, or list the state in terminal=."
        )
    pairs = np.repeat(np.arange(n_states * n_actions), counts)
    kept = allowed.ravel()[pairs]
    pairs, next_states = pairs[kept], transitions.indices[kept]
    if start is None:
        live = allowed.any(axis=1)
        start = live / max(live.sum(), 1)
    elif np.ndim(start) == 0:
        start = np.arange(n_states) == checks.integer("start", start, 0, n_states - 1)
    return {
        "n_actions": n_actions,
        "offsets": np.append(0, np.cumsum(counts * allowed.ravel())),
        "probabilities": transitions.data[kept],
        "next_states": next_states,
        "rewards": _outcome_rewards(R, pairs, next_states, n_states, n_actions),
        "terminated": ends[next_states],
        "start": start,
    }


def _stack(name: str, matrices: Any) -> tuple[Any, int]:
    """Return one sparse row for each state and action, and the number of actions."""
    from scipy import sparse

    wanted = f"{name} must be one square matrix for each action, as {name}[action][state, next]"
    try:
        blocks = [sparse.csr_array(m if sparse.issparse(m) else np.asarray(m)) for m in matrices]
    except (TypeError, ValueError) as error:
        raise ValueError(f"{wanted}: {error}") from error
    shapes = {block.shape for block in blocks}
    if not blocks or shapes != {(blocks[0].shape[0],) * 2}:
        raise ValueError(f"{wanted}; got {len(blocks)} of shape {checks.some(shapes)}.")
    n_actions, n_states = len(blocks), blocks[0].shape[0]
    by_state = np.arange(n_actions * n_states).reshape(n_actions, n_states).T.ravel()
    stacked = sparse.vstack(blocks, format="csr", dtype=np.float64)[by_state]
    stacked.eliminate_zeros()
    return stacked, n_actions


def _terminal_states(terminal: ArrayLike | None, n_states: int) -> Array:
    given = np.atleast_1d([] if terminal is None else terminal)
    if given.dtype == bool and given.shape == (n_states,):
        return given
    ends = np.zeros(n_states, bool)
    ends[[checks.integer("A terminal state", s, 0, n_states - 1) for s in given.tolist()]] = True
    return ends


def _outcome_rewards(R: Any, pairs: Array, next_states: Array, states: int, actions: int) -> Array:
    from scipy import sparse

    if sparse.issparse(R):
        R = R.toarray()
    if np.ndim(R if np.isscalar(R) else R[0]) == 2:
        matrix, count = _stack("R", R)
        if (count, matrix.shape[1]) == (actions, states):
            return np.asarray(matrix[pairs, next_states]).ravel()
        shape: tuple[int, ...] = (count, matrix.shape[1], matrix.shape[1])
    else:
        table = np.asarray(R, np.float64)
        shape = table.shape
        if shape in ((states, actions), (states,)):
            return np.asarray(table.ravel()[pairs if table.ndim == 2 else pairs // actions])
    raise ValueError(
        f"R must have shape {(states, actions)}, {(states,)} or {(actions, states, states)}; "
        f"got {shape}."
    )


def read_function(
    outcomes: Callable[[Any, Any], Iterable[Sequence[Any]] | None],
    start: Hashable | dict[Any, float],
    actions: int | Sequence[Any],
    states: Iterable[Hashable],
    max_states: int,
) -> dict[str, Any]:
    """Read the arguments of `FiniteMDP.from_function`."""
    labels = list(range(actions) if isinstance(actions, int | np.integer) else actions)
    starts = start if isinstance(start, dict) else {start: 1.0}
    numbers = {state: i for i, state in enumerate(dict.fromkeys([*states, *starts]))}
    # A state that is only ever entered as the episode ends is never asked for its outcomes.
    queue, live = list(numbers), set(numbers)
    pairs, next_states, terminated = array("q"), array("q"), array("b")
    probabilities, rewards = array("d"), array("d")
    for state in queue:
        for a, action in enumerate(labels):
            for outcome in outcomes(state, action) or ():
                try:
                    probability, next_state, reward, ends = (
                        (*outcome, False) if len(outcome) == 3 else outcome
                    )
                    if probability == 0:
                        continue
                    next_states.append(numbers.setdefault(next_state, len(numbers)))
                    probabilities.append(probability)
                    rewards.append(reward)
                except (TypeError, ValueError) as error:
                    raise ValueError(
                        f"State {state!r}, action {action!r} has the outcome {outcome!r}. Use "
                        "(probability, next_state, reward) or (probability, next_state, reward, "
                        "terminated), with a hashable state."
                    ) from error
                pairs.append(numbers[state] * len(labels) + a)
                terminated.append(bool(ends))
                if not ends and next_state not in live:
                    live.add(next_state)
                    queue.append(next_state)
        if len(numbers) > max_states:
            raise ValueError(
                f"Found over {max_states:,} states, such as {state!r}. Bound the states, or "
                "raise max_states."
            )
    order = np.argsort(pairs, kind="stable")
    counts = np.bincount(np.array(pairs, np.int64), minlength=len(numbers) * len(labels))
    return {
        "n_actions": len(labels),
        "offsets": np.append(0, np.cumsum(counts)),
        "probabilities": np.array(probabilities)[order],
        "next_states": np.array(next_states)[order],
        "rewards": np.array(rewards)[order],
        "terminated": np.array(terminated)[order],
        "start": [starts.get(state, 0.0) for state in numbers],
        "states": list(numbers),
        "actions": labels,
    }


def read_toy_text(env: Any) -> dict[str, Any]:
    """Read the table `P` and the `initial_state_distrib` of a toy-text env."""
    states = range(env.observation_space.n)
    stored = read_function(
        lambda state, action: env.P[state][action],
        dict(enumerate(env.initial_state_distrib)),
        int(env.action_space.n),
        states,
        len(states),
    )
    if hasattr(env, "action_mask"):
        stored["action_mask"] = [env.action_mask(state) for state in states]
    return stored
