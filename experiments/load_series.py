"""The four reference series and their protocol: hourly, issued at midnight, the last 365 days.

Three are public exports that rlsuite does not ship. RLSUITE_TEST_DATA names the folder whose
`load` subfolder holds them.
"""

import os
from pathlib import Path

PROTOCOL = {"issue_time": "00:00", "horizon": "24h", "backtest": 365, "step": "1h"}


def reference_series():
    """Return each series' options for `rlsuite.forecast`."""
    found = {"Portuguese clients": {"source": "portugal", "country": "PT"}}
    if folder := os.environ.get("RLSUITE_TEST_DATA"):
        folder = Path(folder) / "load"
        found["GEFCom2014-E"] = {
            "source": folder / "GEFCom2014-E.xlsx",
            "country": "US",
            "perfect_weather": True,
        }
        found["France"] = {
            "source": sorted(folder.glob("entsoe_load_FR_*.csv")),
            "temperature": folder / "openmeteo_paris.parquet",
            "timezone": "Europe/Paris",
            "country": "FR",
            "perfect_weather": True,
        }
        found["ERCOT"] = {
            "source": folder / "eia930_ERCO_2015-2020.csv",
            "timezone": "America/Chicago",
            "file_timezone": "UTC",
            "stamps": "end",
            "country": "US",
        }
    return {name: options | PROTOCOL for name, options in found.items()}
