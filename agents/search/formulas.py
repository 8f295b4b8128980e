"""Formulas as genomes: how they are run, checked and printed.

Each score has a formula of its own: a fixed number of (operation, value) pairs in postfix order,
filled up with `STOP`.
"""

import keyword
import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from rlsuite.agents.search.policies import CLIP, Policy, Shape, read_features, write_action
from rlsuite.core.arrays import Array
from rlsuite.core.codecs import Codec
from rlsuite.core.jit import kernel

STOP, CONSTANT, INPUT, ABS, TANH, ADD, SUBTRACT, MULTIPLY, MIN, MAX = range(10)
#: The operations that a formula may be built from, by name.
FUNCTIONS = {
    "+": ADD,
    "-": SUBTRACT,
    "*": MULTIPLY,
    "min": MIN,
    "max": MAX,
    "abs": ABS,
    "tanh": TANH,
}
ARITY = np.array([1, 0, 0, 1, 1, 2, 2, 2, 2, 2])
_NAMES = {operation: name for name, operation in FUNCTIONS.items()}
_RESERVED = {"obs", "action", "scores", "clip", "argmax", *FUNCTIONS}


@kernel
def _run(code: Array, features: Array, stack: Array) -> Any:
    top = -1
    for node in range(stack.size):
        operation, value = int(code[2 * node]), code[2 * node + 1]
        if operation == STOP:
            break
        if operation <= INPUT:
            top += 1
            stack[top] = value if operation == CONSTANT else features[int(value)]
        elif operation <= TANH:
            stack[top] = abs(stack[top]) if operation == ABS else math.tanh(stack[top])
        else:
            top -= 1
            left, right = stack[top], stack[top + 1]
            if operation == MULTIPLY:
                stack[top] = left * right
            elif operation <= SUBTRACT:
                stack[top] = left + right if operation == ADD else left - right
            else:
                stack[top] = min(left, right) if operation == MIN else max(left, right)
    return stack[0]


@kernel
def formula_policy(
    policy: Policy, obs: Array, mask: Array, rng: Array, action: Array, deterministic: bool
) -> None:
    """Score with formulas."""
    layout, code = policy.scratch, policy.genome[read_features(policy, obs) :]
    for i in range(layout.scores.size):
        layout.scores[i] = _run(code[2 * layout.work.size * i :], layout.features, layout.work)
    write_action(layout, layout.scores, mask, action)


def well_formed(formulas: Array, inputs: int) -> bool:
    """Return whether formulas of shape (count, nodes, 2) are safe to run on so many features."""
    operations, values = formulas[..., 0], formulas[..., 1]
    if not (np.isin(operations, range(len(ARITY))).all() and (abs(values) < 1e15).all()):
        return False
    read, used = values[operations == INPUT], operations != STOP
    depths = (1 - ARITY[operations.astype(int)]).cumsum(axis=1)
    return bool(
        ((read >= 0) & (read < inputs)).all()
        and (used[:, :-1] >= used[:, 1:]).all()
        and (depths > 0).all()
        and (depths[:, -1] == 1).all()
    )


class FormulaShape(Shape):
    """A formula of at most `nodes` nodes for each score."""

    kernel = staticmethod(formula_policy)

    def __init__(self, seen: Codec, taken: Codec, nodes: int) -> None:
        super().__init__(seen, taken)
        self.require_room(2 * nodes * self.outputs)
        self.gene_scales, self.work = np.ones(2 * nodes * self.outputs), np.zeros(nodes, np.float32)
        self.nodes, self._seen, self._taken = nodes, seen, taken

    def genomes(self, vectors: Array, centre: Array, scale: Array) -> Array:
        """Return genomes whose centres and scales are short numbers, to print as they are."""
        unit = 10.0 ** np.floor(np.log10(np.where(scale > 0, scale, 1)))
        short_scale, short_centre = (scale / unit).round(1) * unit, (centre * unit).round(2) / unit
        return super().genomes(vectors, short_centre, short_scale)

    def allows(self, genome: Array) -> bool:
        """Return whether a genome from a file is safe for the kernel."""
        return super().allows(genome) and well_formed(self._formulas(genome), self.inputs)

    def text(self, genome: Array, names: Sequence[Any]) -> str:
        """Return Python statements that compute `action` from the flat observation `obs`."""
        formulas, variables = self._formulas(genome), self._variables(names)
        used = np.unique(formulas[formulas[..., 0] == INPUT][:, 1].astype(int))
        lines = [f"{variables[i]} = {self._feature(genome, i)}" for i in used]
        scores = [_infix(formula, variables) for formula in formulas]
        return "\n".join(lines + self._decision(scores))

    def _formulas(self, genome: Array) -> Array:
        return genome[2 * self.normalised :].reshape(self.outputs, self.nodes, 2)

    def _variables(self, names: Sequence[Any]) -> list[str]:
        given = list(names) if self.normalised else []
        words = [re.sub(r"\W+", "_", str(name)).strip("_") for name in given]
        usable = {w for w in words if w.isidentifier() and not keyword.iskeyword(w)} - _RESERVED
        if len(usable) == len(words) == self.inputs:
            return words
        return [f"x{i}" for i in range(self.inputs)]

    def _feature(self, genome: Array, i: int) -> str:
        if self._seen.counts is None:
            centre, scale = genome[i], genome[self.normalised + i]
            moved = f"(obs[{i}] {'-' if centre > 0 else '+'} {abs(centre)!s})"
            return f"clip({moved if centre else f'obs[{i}]'} * {scale!s}, {-CLIP:g}, {CLIP:g})"
        ends = self._seen.counts.cumsum()
        entry = int(ends.searchsorted(i, "right"))
        value = i - (ends - self._seen.counts)[entry] + _lowest(self._seen)[entry]
        return f"1 if obs[{entry}] == {value} else 0"

    def _decision(self, scores: list[str]) -> list[str]:
        if self._taken.counts is None:
            entries = [_ranged(s, *row) for s, row in zip(scores, self._ranges.T, strict=True)]
        elif self.outputs == 1 and self._taken.counts[0] == 2:
            first = _lowest(self._taken)[0]
            entries = [f"{first + 1} if {scores[0]} > 0 else {first}"]
        else:
            groups = np.split(np.array(scores), self._taken.counts.cumsum()[:-1])
            entries = [
                f"{f'{first} + ' if first else ''}argmax({_listed(group)})"
                for group, first in zip(groups, _lowest(self._taken), strict=True)
            ]
        is_single = isinstance(self._taken.space, spaces.Discrete)
        return [f"action = {entries[0] if is_single else _listed(entries)}"]


def _lowest(codec: Codec) -> Array:
    """Return the first value of each entry of a countable space."""
    return codec.decode(np.zeros((1, codec.size), np.int64)).ravel().astype(np.int64)


def _listed(entries: Any) -> str:
    if len(entries) == 1:
        return f"[{entries[0]}]"
    return "[\n" + "".join(f"    {entry},\n" for entry in entries) + "]"


def _ranged(score: str, low: float, high: float, middle: float, half: float) -> str:
    scaled = score if half == 1 else f"{half:.7g} * ({score})"
    return f"clip({f'{middle:.7g} + ' if middle else ''}{scaled}, {low:.7g}, {high:.7g})"


def _infix(formula: Array, variables: list[str]) -> str:
    """Return a formula with no more brackets than it needs."""
    stack: list[tuple[str, int]] = []  # Each text, and how tightly it binds.

    def pop(binding: int) -> str:
        text, own = stack.pop()
        return text if own >= binding else f"({text})"

    for operation, value in zip(formula[:, 0].astype(int), formula[:, 1], strict=True):
        if operation in (CONSTANT, INPUT):
            stack.append((str(value) if operation == CONSTANT else variables[int(value)], 3))
        elif operation in (ADD, SUBTRACT, MULTIPLY):
            binding = 2 if operation == MULTIPLY else 1
            right, left = pop(binding + (operation == SUBTRACT)), pop(binding)
            stack.append((f"{left} {_NAMES[operation]} {right}", binding))
        elif operation != STOP:
            arguments = [pop(0) for _ in range(ARITY[operation])]
            stack.append((f"{_NAMES[operation]}({', '.join(reversed(arguments))})", 3))
    return pop(0).replace("- -", "+ ").replace("+ -", "- ")
