"""A backtest's chart."""

import numpy as np
import polars as pl

from stagewise.report.charts import Axis, Chart, Series


def auc_chart(periods: pl.DataFrame) -> Chart:
    lines = {"Model": "auc", "One rule": "baseline_auc"}
    places, ranges = np.arange(len(periods)), periods.with_row_index().drop_nulls("forecast_low")
    series = [Series(name, places, periods[column].to_numpy(), "dotted line") for name, column in lines.items()]
    series += [
        Series("Forecast" * (number == 0), [place, place], [low, high], "guide")
        for number, (place, low, high) in enumerate(ranges["index", "forecast_low", "forecast_high"].rows())
    ]
    aucs = Axis.around("AUC", np.concatenate([each.ys for each in series]))
    return Chart("AUC in each period", Axis.steps("Period", periods["period"].to_list()), aucs, series)
