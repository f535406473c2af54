"""What `mlflow run` starts. Run as a script, it finds the package beside it, installed or not."""

import sys
from pathlib import Path

from stagewise.cli import main


def is_given(argument: str) -> bool:
    """MLproject has no optional parameters: one that is not given arrives empty, or if a path, as an empty folder."""
    option, is_option, value = argument.partition("=")
    if not is_option:
        return bool(argument)
    is_empty_folder = option == "--data" and Path(value).is_dir() and not any(Path(value).iterdir())
    return bool(value) and not is_empty_folder


if __name__ == "__main__":
    main([argument for argument in sys.argv[1:] if is_given(argument)])
