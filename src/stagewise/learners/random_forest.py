"""Breiman's random forest."""

from typing import ClassVar

from stagewise.learners._forest import Forest


class RandomForest(Forest):
    random_thresholds: ClassVar[bool] = False
