"""n-step bootstrapping."""

from walks import step_size_study

from rlsuite.agents import NStepTD


def figure_7_2(figure, runs=100, settings=(1, 2, 4, 8, 16, 32, 64, 128, 256, 512)):
    """Figure 7.2: n-step TD on the 19-state walk."""
    return step_size_study(figure, NStepTD, "n", settings, runs)
