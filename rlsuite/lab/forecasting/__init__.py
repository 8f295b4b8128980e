"""From a meter or grid export to an honest backtest and tomorrow's forecast."""
