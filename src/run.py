"""What `mlflow run` starts. Run as a script, it finds the package beside it, installed or not."""

import sys
from pathlib import Path

from stagewise.cli import main


def is_given(argument: str) -> bool:
    """MLproject has no optional parameters: one not given arrives empty, or if a path, as a new temporary folder."""
    option, is_option, value = argument.partition("=")
    if not is_option:
        return bool(argument)
    path = Path(value)
    is_temporary = option == "--data" and path.match("tmp*/param_*") and path.is_dir()
    return bool(value) and not (is_temporary and not any(path.iterdir()))


if __name__ == "__main__":
    main([argument for argument in sys.argv[1:] if is_given(argument)])
