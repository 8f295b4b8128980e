"""Eligibility traces."""

from walks import step_size_study

from rlsuite.agents import TD


def figure_12_6(figure, runs=100, settings=(0, 0.4, 0.8, 0.9, 0.95, 0.975, 0.99, 1)):
    """Figure 12.6: TD(λ) on the 19-state walk."""
    return step_size_study(figure, TD, "lam", settings, runs)
