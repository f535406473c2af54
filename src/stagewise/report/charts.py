"""Small SVG charts. A plotting library would take longer to import than the whole report takes to draw."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from markupsafe import Markup

from stagewise.arrays import Floats, Ints
from stagewise.report.pages import render

Numbers = Sequence[float] | Floats | Ints

WIDTH, HEIGHT = 420, 300
LEFT, RIGHT, TOP, BOTTOM = 62, 400, 34, 254
COLOURS = ("#1f5f8b", "#c8641e", "#3b8a6a", "#8559a5", "#a38a12")
MAX_POINTS = 300  # of a line; more cannot be seen


@dataclass(frozen=True)
class Axis:
    title: str
    ticks: Mapping[float, str]
    low: float
    high: float

    @classmethod
    def shares(cls, title: str) -> "Axis":
        return cls(title, {fifth / 5: f"{fifth * 20}%" for fifth in range(6)}, 0, 1)

    @classmethod
    def around(cls, title: str, values: Numbers) -> "Axis":
        """Round ticks that enclose the values.

        >>> list(Axis.around("AUC", [0.712, 0.79]).ticks.values())
        ['0.70', '0.72', '0.74', '0.76', '0.78', '0.80']
        """
        low, high = float(min(values)), float(max(values))
        if high - low < 1e-6:
            low, high = low - 0.01, high + 0.01
        power = math.floor(math.log10((high - low) / 5))
        step = next(size * 10.0**power for size in (1, 2, 5, 10) if size * 10.0**power >= (high - low) / 5)
        decimals = max(-math.floor(math.log10(step)), 0)
        ticks = [index * step for index in range(math.floor(low / step), math.ceil(high / step) + 1)]
        return cls(title, {tick: f"{tick:,.{decimals}f}" for tick in ticks}, ticks[0], ticks[-1])

    @classmethod
    def steps(cls, title: str, names: Sequence[str]) -> "Axis":
        """Evenly spaced names at 0, 1, 2 and so on, thinned out until they fit."""
        every = math.ceil(len(names) * (max(map(len, names)) + 2) / 50)
        return cls(title, dict(list(enumerate(names))[::every]), -0.5, len(names) - 0.5)

    def share_of(self, values: Numbers) -> Floats:
        return (np.asarray(values, dtype=float) - self.low) / (self.high - self.low)


@dataclass(frozen=True)
class Series:
    name: str  # for the legend; may be empty
    xs: Numbers
    ys: Numbers
    style: Literal["line", "dots", "dotted line", "guide"] = "line"


@dataclass(frozen=True)
class Chart:
    title: str
    x: Axis
    y: Axis
    series: Sequence[Series]

    def svg(self) -> Markup:
        """A whole SVG document, which can also stand inside a page."""
        return Markup(
            render(
                "chart.svg",
                chart=self,
                x_ticks=zip(self._across(list(self.x.ticks)), self.x.ticks.values(), strict=True),
                y_ticks=zip(self._down(list(self.y.ticks)), self.y.ticks.values(), strict=True),
                marks=list(self._marks()),
                box={"left": LEFT, "right": RIGHT, "top": TOP, "bottom": BOTTOM, "width": WIDTH, "height": HEIGHT},
            )
        )

    def _marks(self) -> Iterator[tuple[Series, str, list[tuple[float, float]], float]]:
        """Each series with its colour, its points, and where its legend starts."""
        colours, legend_at = itertools.cycle(COLOURS), float(LEFT)
        for series in self.series:
            count = len(series.xs)
            kept = np.linspace(0, count - 1, count if series.style == "dots" else min(count, MAX_POINTS)).astype(int)
            xs, ys = self._across(np.take(series.xs, kept)), self._down(np.take(series.ys, kept))
            colour = "#8a949e" if series.style == "guide" else next(colours)
            yield series, colour, list(zip(xs, ys, strict=True)), legend_at
            legend_at += 28 + 6.3 * len(series.name) if series.name else 0

    def _across(self, values: Numbers) -> list[float]:
        return (LEFT + self.x.share_of(values) * (RIGHT - LEFT)).round(1).tolist()

    def _down(self, values: Numbers) -> list[float]:
        return (BOTTOM - self.y.share_of(values) * (BOTTOM - TOP)).round(1).tolist()
