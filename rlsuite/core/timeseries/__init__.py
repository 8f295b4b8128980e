"""One reader for meter, grid, price and weather exports."""

from rlsuite.core.timeseries.reader import SeriesReader, read_series
from rlsuite.core.timeseries.series import TimeSeries

__all__ = ["SeriesReader", "TimeSeries", "read_series"]
