"""The folder beside a list that holds one file for each adviser, whose names come from the user's text."""

import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from stagewise.errors import StagewiseError
from stagewise.hashing import fingerprint
from stagewise.report.files import whole_file

MAX_FILES = 2_000
_LONGEST_NAME = 100  # bytes
_WRITTEN = ".written-by-stagewise"


@dataclass(frozen=True)
class AdviserFolder:
    """
    >>> paths = AdviserFolder(Path("risk.csv"), "adviser").paths(["North 2", "../x", ""])
    >>> [path.as_posix() for path in paths.values()]  # doctest: +ELLIPSIS
    ['risk-by-adviser/risk-North 2.csv', 'risk-by-adviser/risk-___x~....csv', 'risk-by-adviser/risk-(blank).csv']
    """

    out: Path
    column: str

    @property
    def path(self) -> Path:
        return self.out.with_name(f"{self.out.stem}-by-{_plain(self.column)}")

    def paths(self, owners: Collection[str]) -> dict[str, Path]:
        """No two owners share a file, even on a disk that ignores letter case."""
        if len(owners) > MAX_FILES:
            raise StagewiseError(
                f"{self.column!r} has {len(owners):,} different values, and --split-by writes at most {MAX_FILES:,} "
                "files. Name a column such as the adviser's."
            )
        alike = Counter(map(_as_a_disk_sees, owners))

        def name(owner: str) -> str:
            is_distinct = _plain(owner) == owner and alike[_as_a_disk_sees(owner)] == 1
            return (owner or "(blank)") if is_distinct else f"{_plain(owner)}~{fingerprint(owner)}"

        return {owner: self.path / f"{self.out.stem}-{name(owner)}{self.out.suffix}" for owner in owners}

    def remove_earlier_files(self, written: Iterable[Path]) -> None:
        """Those of advisers who now have nobody would pass for this week's. A file that we did not write stays."""
        record = self.path / f"{_WRITTEN}{self.out.suffix}.txt"
        earlier = set(record.read_text(encoding="utf-8").split("\n")) if record.is_file() else set()
        current = [path for path in written if path.parent == self.path]
        for path in self.path.glob("*"):
            # On some disks "north" is the file that was just written as "North".
            if path.name in earlier and path not in current and not any(map(path.samefile, current)):
                path.unlink()
        with whole_file(record) as draft:
            draft.write_text("\n".join(path.name for path in current), encoding="utf-8")


def _plain(text: str) -> str:
    """Only letters, digits, spaces and dashes."""
    kept = "".join(each if unicodedata.category(each)[0] in "LMN" or each in " -" else "_" for each in text)
    return kept.encode()[:_LONGEST_NAME].decode(errors="ignore").strip()


def _as_a_disk_sees(name: str) -> str:
    return unicodedata.normalize("NFKC", name).upper().casefold()
