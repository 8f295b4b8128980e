"""The solve command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import rlsuite
from rlsuite.cli.shared import EnvName, EnvOptions, parse_options

if TYPE_CHECKING:
    from rlsuite.agents.planning.plan import Plan

_METHODS = (
    "auto, value_iteration, gauss_seidel, policy_iteration, modified_policy_iteration, "
    "linear_programming, backward_induction or relative_value_iteration."
)


def solve(
    env: EnvName,
    env_option: EnvOptions = None,
    gamma: Annotated[
        float | None, typer.Option(help="The discount: 0.99, or 1 with a horizon.")
    ] = None,
    tol: Annotated[float, typer.Option(help="The greatest error allowed in a value.")] = 1e-6,
    method: Annotated[str, typer.Option(help=_METHODS)] = "auto",
    horizon: Annotated[int | None, typer.Option(help="Plan for this many steps.")] = None,
    max_iter: Annotated[int, typer.Option(help="The most iterations.")] = 100_000,
    out: Annotated[
        Path | None, typer.Option(help="Write each state's value and action as CSV.")
    ] = None,
    picture: Annotated[
        Path | None, typer.Option(help="Draw the plan to a PNG or PDF, or its sweeps to a GIF.")
    ] = None,
    watch: Annotated[bool, typer.Option(help="Play the sweeps and the plan in a window.")] = False,
) -> None:
    """Solve a finite env exactly."""
    from rlsuite.agents import solve as solve_mdp
    from rlsuite.lab.loading import make_env

    made = make_env(env, parse_options(env_option))
    animated = picture is not None and picture.suffix.lower() == ".gif"
    options: dict[str, Any] = {"gamma": gamma, "tol": tol, "horizon": horizon, "max_iter": max_iter}
    plan = solve_mdp(made, method=method, history=watch or animated, **options)
    print(f"{plan.mdp} by {plan.method} in {plan.iterations:,} iterations")
    if plan.gain is not None:
        print(f"average reward {plan.gain:.6g} a step, error bound {plan.residual:.2g}")
    else:
        steps = "" if plan.schedule is None else f" over {len(plan.schedule):,} steps"
        start = f"start value {plan.start_value:.6g}{steps} at gamma {plan.gamma:g}"
        unbounded = f"residual {plan.residual:.2g} (no error bound is known without a discount)"
        bound = (
            unbounded if plan.error_bound == float("inf") else f"error bound {plan.error_bound:.2g}"
        )
        print(f"{start}, {bound}")
    if out is not None:
        _write_table(plan, out)
        print(f"Wrote {out}")
    if picture is not None:
        (_write_sweeps if animated else _write_picture)(plan, made, picture)
        print(f"Wrote {picture}")
    if watch:
        rlsuite.watch(plan, made)
    if not plan.converged:
        raise typer.Exit(1)


def _write_table(plan: "Plan", path: Path) -> None:
    import pandas as pd

    from rlsuite.lab.report import write_csv

    mdp: Any = plan.mdp
    table = pd.DataFrame(
        {"state": range(mdp.n_states), "value": plan.values, "action": plan.policy}
    )
    write_csv(table[~mdp.terminal], path)


def _write_picture(plan: "Plan", env: Any, path: Path) -> None:
    from rlsuite.core.files import replacing
    from rlsuite.lab.report import new_figure

    figure = new_figure(8, 6)
    rlsuite.plot.policy(plan, env, ax=figure.subplots())
    with replacing(path) as temporary:
        figure.savefig(temporary, format=path.suffix[1:] or "png", bbox_inches="tight", dpi=120)


def _write_sweeps(plan: "Plan", env: Any, path: Path) -> None:
    import numpy as np

    from rlsuite.core.drawing import captioned
    from rlsuite.core.files import replacing
    from rlsuite.lab.recording import gif
    from rlsuite.lab.watching import sweep_camera

    shoot = sweep_camera(plan, env)
    shown = np.unique(np.geomspace(1, plan.iterations + 1, 80).round().astype(int)) - 1
    content = gif((captioned(*shoot(number)) for number in shown), 4)
    with replacing(path) as temporary:
        temporary.write_bytes(content)
