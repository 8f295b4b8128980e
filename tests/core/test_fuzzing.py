"""Damaged input is read, or refused with a `ValueError`. RLSUITE_FUZZ=100 tries 100 times more."""

import io
import os
import zipfile

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from mutations import damaged_text, pick

import rlsuite
from rlsuite.envs.bandit.labelled import read_labelled
from rlsuite.envs.grid.maps import map_text, parse_map, read_map

EFFORT = int(os.environ.get("RLSUITE_FUZZ", "1"))
MAPS = "S..#G\n.#.#.\nA.a.P\n", "Maze,,\nS,,#\n,,G\n", "S\t.\tC\n.\t.\tG\n", "S F H\nF F G"
TIMES = pd.date_range("2023-10-27", periods=96, freq="h", tz="Europe/Paris")
LOAD = np.random.default_rng(0).uniform(0, 2000, len(TIMES)).round(2)


def exports():
    def text(columns, **options):
        return pd.DataFrame(columns | {"Load (kW)": LOAD}).to_csv(index=False, **options)

    days, starts = TIMES.strftime("%d.%m.%Y"), TIMES.strftime("%d/%m/%Y %H:%M")
    return (
        text({"time": TIMES}),
        "Meter 12\n\n"
        + text({"Date": days, "Time": TIMES.strftime("%H:%M")}, sep=";", decimal=","),
        text({"Date": TIMES.strftime("%b %d, %Y"), "Hour": TIMES.hour + 1}, sep="\t"),
        text({"Period": starts + " - " + starts, "Register": "Day", "Unit": "kWh"}),
        text({"timestamp": TIMES.as_unit("s").asi8}),
        text({part: getattr(TIMES, part) for part in ("year", "month", "day", "hour", "minute")}),
    )


def labelled():
    kinds = np.array(["cat", "dog", "None"])[np.arange(30) % 3]
    table = pd.DataFrame({"size": LOAD[:30], "town": np.sort(kinds), "label": kinds})
    return table.to_csv(), table.to_csv(index=False, sep=";", decimal=",")


def check_map(path, rng):
    cells = read_map("layout", path, {})[0]
    np.testing.assert_array_equal(parse_map(map_text(cells)), cells)
    env = gym.make("rlsuite/Grid-v0", layout=path)
    assert env.observation_space.n == cells.size


def check_series(path, rng):
    kind = pick(rng, (None, None, "energy", "cumulative"))
    series = rlsuite.read_series(path, kind=kind, timezone=pick(rng, (None, "CET", "CET")))
    assert (np.diff(series.values.index.asi8) == series.step.total_seconds()).all()
    assert not np.isinf(series.values).any()
    assert "Span" in series.describe()


def check_labelled(path, rng):
    read = read_labelled(path, None, None, None)
    assert np.isfinite(read.contexts).all()
    assert set(read.labels) == set(range(len(read.classes)))


def refusal(check, *args):
    """Return whether `check` refused its input, which only rlsuite's own messages may do."""
    try:
        check(*args)
    except ValueError as error:
        if "rlsuite" not in raised_in(error):
            raise
        return True
    return False


def raised_in(error):
    trace = error.__traceback__
    while trace.tb_next:
        trace = trace.tb_next
    return trace.tb_frame.f_globals["__name__"]


@pytest.mark.parametrize(
    ("samples", "check", "count"),
    [(lambda: MAPS, check_map, 200), (exports, check_series, 30), (labelled, check_labelled, 20)],
    ids=["map", "series", "labelled"],
)
def test_damaged_text_is_read_or_refused(samples, check, count, tmp_path):
    texts, refused = samples(), set()
    for seed in range(count * EFFORT):
        rng = np.random.default_rng(seed)
        (tmp_path / "file").write_bytes(damaged_text(pick(rng, texts), rng))
        refused.add(refusal(check, tmp_path / "file", rng))
    assert refused == {True, False}


def damaged_binary(form, rng):
    table, output = pd.DataFrame({"time": TIMES.tz_localize(None), "load": LOAD})[:30], io.BytesIO()
    getattr(table, f"to_{form}")(output, index=False)
    if form == "parquet":
        content = np.frombuffer(output.getvalue(), np.uint8).copy()
        content[rng.integers(4, len(content))] = rng.integers(256)
        return content.tobytes()
    with zipfile.ZipFile(output) as old, zipfile.ZipFile(changed := io.BytesIO(), "w") as new:
        chosen = pick(rng, ("sheet1.xml", "sheet1.xml", "workbook.xml", "styles.xml"))
        for name in old.namelist():
            content = old.read(name)
            new.writestr(name, damaged_text(content.decode(), rng) if chosen in name else content)
    return changed.getvalue()


@pytest.mark.parametrize("form", ["excel", "parquet"])
def test_a_damaged_workbook_or_parquet_file_is_read_or_refused(form, tmp_path):
    refused = set()
    for seed in range(10 * EFFORT):
        rng = np.random.default_rng(seed)
        (tmp_path / "file").write_bytes(damaged_binary(form, rng))
        refused.add(refusal(check_series, tmp_path / "file", rng))
    assert True in refused
