"""Extremely randomised trees."""

from typing import ClassVar

from stagewise.learners._forest import Forest


class ExtraTrees(Forest):
    random_thresholds: ClassVar[bool] = True
