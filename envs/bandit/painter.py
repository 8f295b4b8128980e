"""Draws a bandit: true means and estimates above, pulls below, and the regret so far."""

from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from rlsuite.core.arrays import Array
from rlsuite.core.drawing import (
    BLUE,
    INK,
    MUTED,
    ORANGE,
    RED,
    SKY,
    TILE,
    WHITE,
    Canvas,
    heat,
    short,
)
from rlsuite.envs.bandit.rules import LAST_ARM, PULLS

WIDTH, HEIGHT = 520, 372
MOST_ARMS = 40
_LEFT, _RIGHT, _TOP, _BOTTOM, _FLOOR = 52, 504, 78, 250, 330
_PALE = (205, 227, 241)


def _beliefs(agent: Any, context: Array | None, k: int) -> tuple[Array, Array] | None:
    """Return an agent's estimate and uncertainty for each arm, if it has them."""
    if context is not None and hasattr(agent, "estimates_for"):
        unsure = getattr(agent, "uncertainty_for", lambda context: np.zeros(k))
        return agent.estimates_for(context.ravel()), unsure(context.ravel())
    estimates = np.ravel(getattr(agent, "estimates", getattr(agent, "q", ())))
    return (estimates, getattr(agent, "uncertainty", np.zeros(k))) if estimates.size == k else None


def _scale(env: Any, means: Array) -> tuple[float, float]:
    """Return the range of the axis, which holds still for as long as the means stay within it."""
    if env.noise is None:
        return 0.0, 1.0
    if env.context() is not None:
        reach = 1.5 * float(np.linalg.norm(env.dynamics.params.weights, axis=1).max())
        reach = max(reach, float(np.abs(means).max()), 1e-9)
        return -reach, reach
    first = env.first_means()
    margin = env.noise or float(np.ptp(first)) / 4 or 1.0
    return min(first.min() - margin, means.min()), max(first.max() + margin, means.max())


def _heading(canvas: Canvas, env: Any, context: Array | None, has_beliefs: bool) -> None:
    regret = f"regret {env.regret:,.1f}" if env.regret >= 1 else f"regret {short(env.regret)}"
    canvas.text(regret, (_LEFT, 22), size=17, colour=RED, anchor="midleft", style="Sans-Bold")
    progress = f"pull {int(env.state[PULLS]):,} of {env.horizon:,}"
    canvas.text(
        progress, (_RIGHT - (68 if context is not None else 0), 22), colour=MUTED, anchor="midright"
    )
    canvas.box(_LEFT, 50, 16, 3, INK)
    canvas.text("true mean", (_LEFT + 22, 51), size=12, colour=MUTED, anchor="midleft")
    if has_beliefs:
        canvas.box(_LEFT + 104, 43, 10, 16, _PALE, radius=3)
        canvas.circle((_LEFT + 109, 51), 3.5, BLUE)
        canvas.text("estimate ± 2 s.d.", (_LEFT + 121, 51), size=12, colour=MUTED, anchor="midleft")
    if context is not None:
        space = env.observation_space
        shares = (context[:, :56] - space.low[0]) / (space.high[0] - space.low[0])
        tall = 56 if len(context) > 1 else 16
        canvas.paste(heat(shares), _RIGHT - 56, 12, 56, tall)


def paint(env: Any, agent: Any) -> Array:
    """Return the picture of a bandit env. Of many arms it shows those pulled most."""
    canvas, means, pulls, context = Canvas(WIDTH, HEIGHT), env.means, env.pulls, env.context()
    beliefs = _beliefs(agent, context, means.size)
    ticks = MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]).tick_values(*_scale(env, means))
    low, high = ticks[0], ticks[-1]
    shown = np.sort(np.lexsort((-means, -pulls))[:MOST_ARMS])
    column = (_RIGHT - _LEFT) / shown.size
    half = min(0.36 * column, 26)

    def height(value: float) -> float:
        return _BOTTOM - (_BOTTOM - _TOP) * float(np.clip((value - low) / (high - low), 0, 1))

    _heading(canvas, env, context, beliefs is not None)
    canvas.box(_LEFT, _TOP - 6, _RIGHT - _LEFT, _BOTTOM - _TOP + 12, WHITE, radius=6)
    for value in ticks:
        canvas.box(_LEFT, height(value), _RIGHT - _LEFT, 0.6, TILE)
        canvas.text(
            f"{value + 0.0:.4g}",
            (_LEFT - 6, height(value)),
            size=11,
            colour=MUTED,
            anchor="midright",
        )
    canvas.text("pulls", (_LEFT - 6, _FLOOR - 8), size=11, colour=MUTED, anchor="midright")
    canvas.text("arm", (_LEFT - 6, _FLOOR + 14), size=11, colour=MUTED, anchor="midright")
    for place, arm in enumerate(shown):
        x = _LEFT + column * (place + 0.5)
        if beliefs is not None and np.isfinite(estimate := beliefs[0][arm]):
            top, bottom = (height(estimate + side * beliefs[1][arm]) for side in (2, -2))
            canvas.box(x - half / 2, top, half, bottom - top, _PALE, radius=3)
        canvas.box(x - half, height(means[arm]) - 1.5, 2 * half, 3, INK, radius=1)
        if beliefs is not None and np.isfinite(estimate):
            canvas.circle((x, height(estimate)), min(5.5, half), WHITE)
            canvas.circle((x, height(estimate)), min(4.2, 0.8 * half), BLUE)
        bar = 1 + 52 * pulls[arm] / max(pulls.max(), 1)
        is_last = env.state[PULLS] > 0 and arm == env.state[LAST_ARM]
        canvas.box(x - half, _FLOOR - bar, 2 * half, bar, ORANGE if is_last else SKY, radius=2)
        if column > 26:
            count = f"{pulls[arm]:,}" if pulls[arm] < 1e5 else short(pulls[arm])
            canvas.text(count, (x, _FLOOR - bar - 8), size=11, colour=MUTED)
        if column > 18 or place % 4 == 0:
            is_best, name = means[arm] == means.max(), str(env.arms[arm])
            style, colour = ("Sans-Bold", INK) if is_best else ("Sans", MUTED)
            name = "".join(filter(str.isprintable, name))[: max(5, int(column / 7.5))]
            canvas.text(name, (x, _FLOOR + 14), size=12, colour=colour, style=style)
    if shown.size < means.size:
        note = f"the {shown.size} most pulled of {means.size:,} arms"
        canvas.text(note, (WIDTH / 2, _FLOOR + 31), size=11, colour=MUTED)
    return canvas.pixels()
