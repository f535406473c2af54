"""Settings to try, from Optuna. It is imported on first use, which a short budget never reaches."""

from typing import Any

from stagewise.learners.catalog import learner_class


class Tuner:
    """Searches one family's space for the highest merit, with several trials open at once."""

    def __init__(self, family: str, seed: int) -> None:
        import optuna

        self._learner = learner_class(family)
        self._study = _quiet_study(optuna.samplers.TPESampler(seed=seed, n_startup_trials=4, constant_liar=True))
        self._open: dict[str, optuna.Trial] = {}

    def ask(self, name: str) -> dict[str, Any]:
        self._open[name] = self._study.ask()
        return self._learner.search_space(self._open[name])

    def tell(self, name: str, merit: float) -> None:
        if name in self._open:
            self._study.tell(self._open.pop(name), merit)


def grid_points(grid: dict[str, list[Any]]) -> list[dict[str, Any]]:
    """Every combination of the values.

    >>> grid_points({"depth": [3, 6]})
    [{'depth': 3}, {'depth': 6}]
    """
    if not grid:
        return [{}]
    import optuna

    # Optuna's grids hold only scalars, so it walks the values' positions.
    positions = {key: list(range(len(values))) for key, values in grid.items()}
    study = _quiet_study(optuna.samplers.GridSampler(positions))
    study.optimize(lambda trial: sum(trial.suggest_int(key, 0, each[-1]) for key, each in positions.items()))
    points = sorted([trial.params[key] for key in grid] for trial in study.trials)
    return [{key: grid[key][position] for key, position in zip(grid, point, strict=True)} for point in points]


def _quiet_study(sampler: Any) -> Any:
    import optuna

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    return optuna.create_study(direction="maximize", sampler=sampler)
