"""The textbook script's numbers, against values recomputed with independent code.

A simulated one is given with the standard deviation of a run, and may be four standard errors off.
"""

import importlib
from pathlib import Path

import pytest
from matplotlib.figure import Figure


@pytest.fixture
def redraw(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "experiments" / "textbook")

    def numbers(chapter, name, **options):
        function = getattr(importlib.import_module(f"chapter_{chapter:02}"), name)
        return [ours for ours, _ in function(Figure(), **options).values()]

    return numbers


@pytest.mark.parametrize(
    ("chapter", "name", "expected"),
    [
        (3, "figure_3_2", [8.7893, 5.3224, -1.9752]),
        (3, "figure_3_5", [24.4194, 19.4194, 11.6797]),
        (4, "figure_4_1", [-6.138, -14, -22]),
        (4, "figure_4_2", [4, 5, -4, 421.414, 636.990]),
        (4, "figure_4_3", [0.16, 0.4, 0.64, 50, 1]),
    ],
)
def test_exact_figures(redraw, chapter, name, expected):
    assert redraw(chapter, name) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    ("chapter", "name", "options", "means", "spreads"),
    [
        (
            6,
            "example_6_2",
            {"runs": 100},
            [0.035, 0.055, 0.069, 0.097, 0.081, 0.094, 0.106],
            [0.03] * 3 + [0.06] * 4,
        ),
        (6, "example_6_5", {"runs": 50}, [160, 20.3, 15], [10, 1.6, 0]),
        (6, "example_6_6", {"runs": 100}, [-27.1, -50.1], [6.7, 7.1]),
        (6, "figure_6_5", {"runs": 1000}, [94, 12, 50, 6.5], [24, 32, 50, 25]),
        (7, "figure_7_2", {"runs": 40, "settings": (1, 4, 32)}, [0.346, 0.266, 0.366], [0.05] * 3),
        (8, "figure_8_2", {"runs": 100}, [26, 5, 3], [6, 2.5, 0]),
        (8, "figure_8_4", {"runs": 40}, [77, 21, 135, 53], [38, 25, 14, 4]),
        (8, "figure_8_5", {"runs": 20}, [289, 55, 363, 81], [26, 2, 8, 2]),
        (12, "figure_12_6", {"runs": 40, "settings": (0.8, 0.95)}, [0.265, 0.338], [0.05] * 2),
    ],
)
def test_simulated_figures(redraw, chapter, name, options, means, spreads):
    for ours, mean, spread in zip(redraw(chapter, name, **options), means, spreads, strict=True):
        assert ours == pytest.approx(mean, abs=4 * spread / options["runs"] ** 0.5)


def test_sweeping_needs_a_fifth_of_dynas_updates_or_fewer(redraw):
    assert min(redraw(8, "example_8_4", runs=5, scales=(1, 2))) >= 5


def test_the_ordering_of_kaelbling_littman_and_moore(redraw):
    numbers = redraw(8, "table_kaelbling_littman_moore")
    q_steps, q_backups, dyna_steps, dyna_backups, steps, backups = numbers
    assert q_steps > dyna_steps > steps
    assert dyna_backups > max(backups, q_backups)
