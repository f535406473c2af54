"""The versions of Stagewise and of the libraries that it runs on."""

import functools
import importlib.metadata

__version__ = "0.2.0"


@functools.cache
def library_versions(*distributions: str) -> dict[str, str]:
    """Of those that are installed."""
    return {name: found.version for name in distributions for found in importlib.metadata.distributions(name=name)}
