"""How a command that reads data ends: its exit status, and for a scheduler, what it did as JSON."""

import contextlib
import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from stagewise.errors import StagewiseError, without_passwords

if TYPE_CHECKING:
    from stagewise.data.export import ExportOptions

SOME_UNSCORED = 3


@dataclass(frozen=True)
class Outcome:
    options: "ExportOptions"
    facts: dict[str, Any] = field(default_factory=dict)  # that the command adds to the JSON


@contextlib.contextmanager
def reported(
    command: str, as_of: str | None, accept: list[str] | None, path: Path | None, scores: bool = True
) -> Iterator[Outcome]:
    """Training that leaves out a cohort has done its job. A command that `scores` has not done all of it."""
    from stagewise.data.export import ExportOptions
    from stagewise.report.files import whole_file

    if path and path.suffix.lower() != ".json":
        raise StagewiseError(f"The file for --json must end in .json; got {path.name!r}.")
    outcome = Outcome(ExportOptions.parse(as_of, accept))
    findings = outcome.options.findings

    def write(status: int, **more: str) -> None:
        if path:
            found = {"as_of": findings.days, "findings": list(map(asdict, findings.found))}
            document = {"command": command, "exit_status": status, **more, **found, **outcome.facts}
            with whole_file(path) as draft:
                draft.write_text(json.dumps(document, indent=2, ensure_ascii=False, default=str), encoding="utf-8")

    try:
        yield outcome
    except (StagewiseError, OSError) as error:
        write(1, error=without_passwords(str(error)))
        raise
    write(status := SOME_UNSCORED if scores and findings.left_some_out else 0)
    if status:
        raise typer.Exit(status)
