"""The solve command."""

from pathlib import Path
from typing import Annotated

import typer

import rlsuite
from rlsuite.cli.shared import EnvName, EnvOptions, parse_options


def solve(
    env: EnvName,
    env_option: EnvOptions = None,
    gamma: Annotated[float, typer.Option(help="The discount.")] = 0.99,
    tol: Annotated[float, typer.Option(help="The greatest error allowed in a value.")] = 1e-6,
    method: Annotated[str, typer.Option(help="The planner.")] = "auto",
    out: Annotated[
        Path | None, typer.Option(help="Write each state's value and action as CSV.")
    ] = None,
    picture: Annotated[Path | None, typer.Option(help="Draw the plan to this PNG or PDF.")] = None,
) -> None:
    """Solve a finite env exactly."""
    from rlsuite.agents import solve as solve_mdp
    from rlsuite.lab.loading import make_env
    from rlsuite.lab.report import new_figure, write_csv

    made = make_env(env, parse_options(env_option))
    mdp = rlsuite.FiniteMDP.from_env(made)
    plan = solve_mdp(mdp, gamma=gamma, tol=tol, method=method)
    print(f"{mdp} by {plan.method} in {plan.iterations:,} iterations")
    print(
        f"start value {plan.start_value:.6g} at gamma {gamma:g}, error bound {plan.error_bound:.2g}"
    )
    if out is not None:
        import pandas as pd

        table = pd.DataFrame(
            {"state": range(mdp.n_states), "value": plan.values, "action": plan.policy}
        )
        write_csv(table[~mdp.terminal], out)
        print(f"Wrote {out}")
    if picture is not None:
        figure = new_figure(8, 6)
        rlsuite.plot.policy(plan, made, ax=figure.subplots())
        figure.savefig(picture, bbox_inches="tight", dpi=120)
        print(f"Wrote {picture}")
    if not plan.converged:
        raise typer.Exit(1)
