import csv

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rlsuite import read_series

PARIS = "Europe/Paris"
HOUR = pd.Timedelta("1h")


def hours(start, days=4):
    times = pd.date_range(start, periods=24 * days, freq="1h", tz=PARIS)
    return times, 50.0 + np.random.default_rng(0).permutation(len(times))


def period_of_day(times):
    return (times - times.normalize()) // HOUR + 1


def hour_ending(times):
    return [f"{time:%m/%d/%Y} {time.hour + 1:02}:00" for time in times]


SPELLINGS = {
    "iso": lambda t: {"time": [time.isoformat() for time in t]},
    "utc": lambda t: {"time": t.tz_convert("UTC").strftime("%Y-%m-%dT%H:%M:%S.000Z")},
    "utc header": lambda t: {"Time (UTC)": t.tz_convert("UTC").strftime("%Y/%m/%d %H:%M")},
    "unix": lambda t: {"timestamp": t.as_unit("ms").asi8},
    "local": lambda t: {"time": t.tz_localize(None)},
    "words": lambda t: {"when": t.strftime("%a, %d %b %Y %H:%M")},
    "american": lambda t: {"when": t.strftime("%m/%d/%y %I:%M %p %Z")},
    "compact": lambda t: {"date": t.strftime("%Y%m%d%H%M")},
    "spreadsheet": lambda t: {
        "date": (t.tz_localize(None) - pd.Timestamp("1899-12-30")) / (24 * HOUR)
    },
    "range": lambda t: {
        "MTU": t.strftime("%d.%m.%Y %H:%M - ") + (t + HOUR).strftime("%d.%m.%Y %H:%M")
    },
    "two columns": lambda t: {"Datum": t.strftime("%d-%m-%Y"), "Zeit": t.strftime("%H:%M:%S")},
    "hour range": lambda t: {"d": t.date, "h": t.strftime("%H:%M-") + (t + HOUR).strftime("%H:%M")},
    "24:00": lambda t: {"stamp": hour_ending(t)},
    "ends": lambda t: {"Interval End": (t + HOUR).tz_localize(None)},
    "hour 0-23": lambda t: {"Date": t.date, "Hour": t.hour},
    "hour 1-24": lambda t: {"Date": t.date, "Hour": t.hour + 1},
    "periods": lambda t: {"SettlementDate": t.date, "SettlementPeriod": period_of_day(t)},
    "parts": lambda t: {"Year": t.year, "Month": t.month, "Day": t.day, "Hour": t.hour},
}


@pytest.mark.parametrize("start", ["2023-03-25", "2023-10-28"])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_same_steps_through_a_clock_change(tmp_path, start, spelling):
    times, load = hours(start)
    pd.DataFrame(SPELLINGS[spelling](times) | {"kWh": load}).to_csv(tmp_path / "a.csv", index=False)
    series = read_series(tmp_path / "a.csv", timezone=PARIS)
    assert list(series.values.index) == list(times)
    assert list(series.values) == list(load)
    assert (series.kind, series.unit, series.total) == ("energy", "kWh", load.sum())


def test_rows_may_come_backwards_shuffled_or_in_overlapping_files():
    times, load = hours("2023-10-28")
    local = pd.DataFrame({"time": times.tz_localize(None), "load": load})
    exact = local.assign(time=times)
    for source in local[::-1], exact.sample(frac=1, random_state=0), [local[60:], local[:70]]:
        assert list(read_series(source, timezone=PARIS).values) == list(load)


def test_the_zone_follows_from_offsets_or_the_header():
    times, load = hours("2023-10-28")
    for frame in SPELLINGS["iso"](times), {"MTU (CET/CEST)": times.tz_localize(None)}:
        series = read_series(pd.DataFrame(frame | {"load": load}))
        assert list(series.values.index.tz_convert(series.zone).hour) == list(times.hour)


def test_a_missing_repeated_hour_is_a_gap_that_is_filled_from_the_past():
    times, load = hours("2023-10-28")
    frame = pd.DataFrame({"time": times.tz_localize(None), "load": load}).drop_duplicates("time")
    series = read_series(frame, timezone=PARIS)
    assert series.gaps().to_dict("list") == {"start": [times[27]], "steps": [1]}
    assert series.filled().iloc[27] == load[26]
    assert "Gaps: 1" in series.describe()


def frame_of(values, freq="1h", start="2024-01-20", **more):
    return pd.DataFrame(
        {"time": pd.date_range(start, periods=len(values), freq=freq), "x": values, **more}
    )


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (frame_of([1, 3, 2], y=[4, 6, 5]), {}, "option load.*'x', 'y'"),
        (
            frame_of([1, 3, 2]).assign(time=["01/02/2024", "02/02/2024", "03/02/2024"]),
            {},
            "option dates",
        ),
        (
            frame_of([1, 3, 2]).assign(time=["2024-01-01", "2024-02-30", "2024-03-01"]),
            {},
            "row 2.*not a date",
        ),
        (frame_of([1, 3, 2]).assign(time=["a", "b", "c"]), {}, "option time"),
        (frame_of(np.arange(50)), {}, "option kind"),
        (frame_of([1, None, None, 2]), {}, "option blanks"),
        (frame_of([1, 3, 2, 1], start="2024-03-31"), {"timezone": PARIS}, "file_timezone"),
        (frame_of([1, 3, 2]), {"timezone": "Mars/Olympus"}, "Olympus'. Give a name"),
        (frame_of([1, 3, 2]), {"timezone": "America/NewYork"}, "mean 'America/New_York'"),
        (frame_of([1, 3, 2]), {"timezone": "Paris"}, "mean 'Europe/Paris'"),
        (frame_of([1, 3, 2]), {"step": "7min"}, "divide a day"),
        (frame_of([1, 3, 2]), {"where": "x=9"}, "no row has '9'"),
        ([frame_of([1, 3, 2]), frame_of([1, 4, 2])], {}, "different values for one time"),
        ([frame_of([1, 3], unit="kW"), frame_of([1, 3], unit="MW")], {}, "different units"),
        (
            pd.DataFrame({"time": hours("2023-10-28")[0].tz_localize(None), "x": 1}),
            {},
            "option timezone",
        ),
        (
            pd.concat([frame_of([1, 3, 2, 5, 1], "1s"), frame_of([1], start="2124")]),
            {},
            "mistyped year",
        ),
    ],
)
def test_what_cannot_be_known_is_asked_for(frame, options, message):
    with pytest.raises(ValueError, match=message):
        read_series(frame, **options)


def test_blanks_mean_what_the_option_says():
    frame = frame_of([None, 1, None, 2, None])
    assert list(read_series(frame, blanks="zero").values) == [0, 1, 0, 2, 0]
    np.testing.assert_array_equal(read_series(frame, blanks="missing").values, [1, np.nan, 2])


def test_a_filter_adds_meters_and_joins_registers():
    north, south = frame_of([1, 3, 2] * 20, site="North"), frame_of([5, 4, 6] * 20, site="South")
    both = pd.concat([north, south.drop(index=1)])
    with pytest.raises(ValueError, match="site=North"):
        read_series(both)
    np.testing.assert_array_equal(
        read_series(both, where="Site=north,south").values[:3], [6, np.nan, 8]
    )
    turns = pd.concat([north[::2], south[1::2]])
    assert list(read_series(turns, where={"site": ["North", "South"]}).values[:3]) == [1, 4, 2]


def test_mixed_steps_are_averaged_as_power_and_added_as_energy():
    frame = pd.concat([frame_of([8, 4] * 24), frame_of([1, 2, 3, 2] * 6, "15min", "2024-01-22")])
    assert list(read_series(frame, kind="power").values) == [8, 4] * 24 + [2] * 6
    assert list(read_series(frame, kind="energy").values) == [8, 4] * 24 + [8] * 6


@given(
    st.lists(st.integers(-50, 50), min_size=30, max_size=90),
    st.sets(st.integers(1, 28), max_size=4),
    st.sampled_from(["5min", "15min", "1h", "3h"]),
)
def test_energy_is_kept_at_any_step(values, lost, step):
    frame = frame_of(values, "15min").drop(index=list(lost))
    assert read_series(frame, kind="energy", step=step).total == pytest.approx(
        frame["x"].sum(), abs=1e-9
    )


@pytest.mark.parametrize(
    ("changed", "total"),
    [
        ({}, 78),
        ({20: 900}, 78),
        ({20: 0, 21: 0}, 78),
        ({20: 1037.9}, 78),
        ({20: 99_999}, 78),
        ({39: 0}, 76),
        (dict.fromkeys(range(10, 20)), 78),
        ({i: 2 * (i - 19) for i in range(20, 40)}, 78),
        ({i: 500 + 2 * i for i in range(20, 40)}, 76),
    ],
    ids=["plain", "dip", "zeros", "slip", "leap", "last", "gap", "reset", "new meter"],
)
def test_a_meter_keeps_its_total_through_faults(changed, total):
    readings = [changed.get(i, 1000 + 2 * i) for i in range(40)]
    series = read_series(frame_of(readings), kind="cumulative", blanks="missing")
    assert series.total == pytest.approx(total)
    assert set(series.values.dropna()) == {2}


def test_a_meter_that_restarts_each_day_is_not_taken_for_a_faulty_one():
    series = read_series(frame_of([1 + i % 24 for i in range(96)]), kind="cumulative")
    assert list(series.values) == [1] * 95


def test_a_spike_is_reported_and_kept():
    load = 100 + 10 * np.sin(np.arange(200) / 4)
    load[77] = 900
    series = read_series(frame_of(load))
    assert list(series.suspects()["value"]) == [900] == [series.values.iloc[77]]


def column_sum(path, column, delimiter=",", keep=""):
    """Add up a column with the standard library alone."""
    with path.open(encoding="latin-1") as file:
        rows = csv.reader((line for line in file if keep in line), delimiter=delimiter)
        cells = [row[column].replace(",", ".") for row in rows if len(row) > column]
    return sum(float(cell) for cell in cells if cell.replace(".", "").isdigit())


ERCOT = {"timezone": "America/Chicago", "file_timezone": "UTC", "stamps": "end"}
FLUVIUS = {"where": "Register=Afname Dag,Afname Nacht", "blanks": "zero", "timezone": "CET"}


@pytest.mark.parametrize(
    ("name", "options", "summed", "start", "steps", "gaps"),
    [
        ("eia930_ERCO_2015-2020.csv", ERCOT, [1], "2015-07-01 05:00", 43866, 240),
        ("eia930_gridmonitor_CAL.csv", {}, [2], "2022-04-09 06:00", 182, 0),
        ("entsoe_load_CH_2023.csv", {}, [2], "2022-12-31 23:00", 8760, 1),
        ("fluvius_15min_2021-10.csv", FLUVIUS, [8, ";", "Afname"], "2021-10-11 22:00", 1924, 0),
        (
            "greenbutton_hourly.csv",
            {"timezone": "America/New_York"},
            [4],
            "2013-04-01 04:00",
            6961,
            1,
        ),
        (
            "rte_eCO2mix_En-cours-TR.xls",
            {"timezone": PARIS},
            [4, "\t"],
            "2016-05-31 22:00",
            2344,
            0,
        ),
        ("smard_LU_2020_head.csv", {"column": "Gesamtverbrauch"}, [9, ";"], "2020-01-06", 2688, 0),
        (
            "uk_demanddata_2022.csv",
            {"column": "ND", "timezone": "Europe/London"},
            [2],
            "2022",
            15504,
            0,
        ),
    ],
)
def test_real_exports_keep_their_totals(real_data, name, options, summed, start, steps, gaps):
    path = real_data / "load" / name
    values = read_series(path, **options).values
    assert values.sum() == pytest.approx(column_sum(path, *summed))
    assert (values.index[0], len(values), values.isna().sum()) == (
        pd.Timestamp(start, tz="UTC"),
        steps,
        gaps,
    )


def test_real_files_of_several_years_and_steps_make_one_series(real_data):
    paths = sorted((real_data / "load").glob("entsoe_load_FR_*.csv"))
    quarters = column_sum(paths[-1], 2, keep='"31.12.2024')
    expected = sum(column_sum(path, 2) for path in paths) - 0.75 * quarters
    assert read_series(paths).total == pytest.approx(expected, rel=1e-12)


def test_a_real_meter_that_dips_counts_what_it_advanced(real_data):
    series = read_series(real_data / "load" / "homeassistant_history.csv", kind="cumulative")
    assert series.total == pytest.approx(8913.052 - 5051.02978515625)
    assert 0 <= series.values.min() < series.values.max() < 20


@pytest.mark.parametrize(
    ("name", "column", "options", "start"),
    [
        (
            "ercot_Native_Load_2021.xlsx",
            "ERCOT",
            {"timezone": "America/Chicago"},
            "2021-01-01 06:00",
        ),
        ("GEFCom2014-E.xlsx", "load", {}, "2006"),
        ("openmeteo_paris.parquet", "temperature_2m", {"role": "temperature"}, "2021-03-23"),
    ],
)
def test_real_workbooks_and_weather_keep_every_row(real_data, name, column, options, start):
    path = real_data / "load" / name
    rows = (pd.read_excel if name.endswith("xlsx") else pd.read_parquet)(path)[column].dropna()
    values = read_series(path, column, **options).values
    assert values.index[0] == pd.Timestamp(start, tz="UTC")
    np.testing.assert_allclose(values, rows)
