"""Finding a learner by the name of its family, which is the name of its file."""

import functools
import importlib
import pkgutil

from stagewise import learners
from stagewise.errors import StagewiseError, did_you_mean
from stagewise.learners.base import Learner

_NOT_FAMILIES = {"base", "catalog", "stopping"}


def families() -> list[str]:
    """Every family's name, found without importing any. Files that start with `_` hold what families share."""
    names = (module.name for module in pkgutil.iter_modules(learners.__path__))
    return sorted(name for name in names if name not in _NOT_FAMILIES and not name.startswith("_"))


@functools.cache
def learner_class(family: str) -> type[Learner]:
    """The learner of this family. Importing it also lets `storage.load` rebuild its models.

    >>> learner_class("logistic").__name__
    'Logistic'
    """
    known = families()
    if family not in known:
        raise StagewiseError(
            f"There is no learner {family!r}.{did_you_mean(family, known)} Choose one of: {', '.join(known)}."
        )
    module = importlib.import_module(f"{learners.__name__}.{family}")
    return next(
        each
        for each in vars(module).values()
        if isinstance(each, type) and issubclass(each, Learner) and each.__module__ == module.__name__
    )
