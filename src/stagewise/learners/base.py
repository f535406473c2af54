"""The protocol that every algorithm follows."""

from typing import TYPE_CHECKING, Any, ClassVar, Protocol, Self

from stagewise.arrays import Floats, Ints
from stagewise.config import Section
from stagewise.features.matrix import Matrix
from stagewise.learners.stopping import Stopping

if TYPE_CHECKING:
    import optuna


class FittedModel(Protocol):
    """A fitted learner: a `@stored` dataclass that is safe to call from several threads."""

    def predict(self, rows: Matrix) -> Floats:
        """Each row's probability of the positive class, whatever other rows come with it."""


class Learner(Section):
    """An algorithm. Its fields are its settings."""

    version: ClassVar[int] = 1  # raise it when the same settings and seed would give another model
    fits_with: ClassVar[tuple[str, ...]] = ()  # the distributions that fitting needs, beyond NumPy and SciPy
    requires: ClassVar[tuple[str, ...]] = ()  # the distributions that scoring needs, beyond NumPy and SciPy
    library: ClassVar[str] = "numpy"  # the module that fitting loads, which is done before the clock starts
    is_blender: ClassVar[bool] = False  # it chooses among earlier models, and weighs them as they are
    keeps_directions: ClassVar[bool] = False  # its risk moves with a column only in that column's `direction`
    varies_by_seed: ClassVar[bool] = True

    def fit(self, rows: Matrix, labels: Ints, seed: int, stopping: Stopping) -> FittedModel:
        """Fit on one thread; the same arguments give the same model. Each row counts by `rows.weights`."""
        raise NotImplementedError

    def hastened(self, factor: float) -> Self:
        """Settings that get about as far in this many times less time, where the algorithm has such."""
        return self

    @classmethod
    def libraries(cls, settings: dict[str, Any]) -> tuple[str, ...]:
        """The distributions whose upgrade may change a fit with these settings."""
        return ("numpy", "scipy", *cls.fits_with)

    @classmethod
    def search_space(cls, trial: "optuna.Trial") -> dict[str, Any]:
        """Settings for one tuning trial. Those that give a model its character, such as `scaling`, are left out."""
        return {}
