"""Which files a name or a glob stands for."""

import codecs
import glob
import io
import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from stagewise.data.columns.names import name_key
from stagewise.data.columns.spellings import folded
from stagewise.errors import StagewiseError, did_you_mean, listing

PARQUET = (".parquet", ".pq")
SHEETS = (".xlsx", ".xlsm", ".xls", ".ods")
_EXTENSIONS = (*PARQUET, ".csv", ".csv.gz", ".tsv", ".tsv.gz", *SHEETS, ".txt", ".txt.gz")
JSON_ENDING = re.compile(r"(?i)\.(?P<kind>json|jsonl|ndjson|log)(?P<rotation>[-.]\d[-\d]*)?(\.gz)?$")
_OTHER_FORMATS = {
    "an SPSS file": (".sav .zsav .por", rb"\$FL[23]"),
    "a Stata file": (".dta", rb"<stata_dta>"),
    "a SAS file": (".sas7bdat .xpt", rb"HEADER RECORD\*"),
    "an R data file": (".rds .rda .rdata", None),
    "ARFF": (".arff", rb"(?i)\s*@relation\s"),
    "an SQLite database": (".db .sqlite .sqlite3", rb"SQLite format"),
    "an Arrow file": (".feather .arrow", rb"ARROW1"),
    "a pickle": (".pkl .pickle", None),
    "XML or HTML": (".xml .html .htm", rb"(?i)\s*<(\?xml|!doctype|html|table)"),
    "a PDF": (".pdf", rb"%PDF"),
    "an archive or a misnamed workbook": (".zip .7z .tar .bz2 .xz .docx .numbers", rb"PK\x03\x04|\xd0\xcf\x11\xe0"),
}


def find_file(folder: Path | str, name: str) -> list[Path]:
    """The file called `name`, with or without its extension, or all that match it as a glob. Never empty."""
    folder = Path(folder)
    if not folder.is_dir():
        raise StagewiseError(f"{folder} is not a folder. Give the folder that holds {name!r}.")
    if (folder / name).is_file():
        return [folder / name]
    if glob.has_magic(name):
        matches = {Path(folder, each) for end in ("", ".*") for each in glob.glob(name + end, root_dir=folder)}  # noqa: PTH207
        spelt = (each for each in matches if each.suffix and name.endswith(each.suffix) and _is_visible(each))
        found = _tables_among(matches) or sorted(spelt)  # such as `*.sql`, for text with an ending of its own
    else:
        wanted = folder / name
        found = _tables_among(path for path in _files_in(wanted.parent) if folded(stem(path)) == folded(stem(wanted)))
    if not found:
        for other in folder.glob(f"{glob.escape(name)}.*"):
            refuse_other_format(other)
        hint = did_you_mean(name, map(stem, tables_in(folder)))
        raise StagewiseError(f"{folder} has no table {name!r} (CSV, JSON, Parquet or xlsx).{hint}")
    # The same table in two formats would count every event twice, and one of them may be stale.
    seen: dict[Path, Path] = {}
    for path in found:
        if (twin := seen.setdefault(path.with_name(stem(path)), path)) != path:
            raise StagewiseError(f"{folder} has both {twin.name} and {path.name}. Remove one, or name one in full.")
    return found


def stands_for(name: str, table: str) -> bool:
    """Whether a recipe's `file` means a table that is no file, so that one recipe serves both.

    >>> stands_for("studentInfo.csv", "studentinfo"), stands_for("clicks/*", "clicks"), stands_for("log_*", "log_2")
    (True, True, True)
    """
    return fnmatchcase(name_key(stem(Path(table))), name_key(stem(Path(name.partition("/*")[0]))))


def tables_named(name: str, known: Sequence[str], where: str) -> list[str]:
    """`find_file` among such tables. Never empty."""
    found = [name] if name in known else [each for each in known if stands_for(name, each)]
    if not found:
        hint = did_you_mean(name, known) or f" It has {listing(known) or 'none'}."
        raise StagewiseError(f"{where} has no table {name!r}.{hint}")
    if len(found) > 1 and not glob.has_magic(name):
        raise StagewiseError(f"{where} has both {found[0]!r} and {found[1]!r}. Name one exactly.")
    return sorted(found)


def refuse_other_format(path: Path) -> None:
    """By its ending or its first bytes. Read as text, its values would pass for the names of columns."""
    with path.open("rb") if path.is_file() else io.BytesIO() as file:
        start = file.read(200).removeprefix(codecs.BOM_UTF8)
    endings = [each.lower() for each in path.suffixes if each.lower() != ".gz"][-1:]
    for name, (own_endings, signature) in _OTHER_FORMATS.items():
        if set(endings) & set(own_endings.split()) or (signature and re.match(signature, start)):
            if "SQLite" in name:
                raise StagewiseError(f"{path.name} is {name}. Give it as a URL: sqlite:///{path}")
            raise StagewiseError(f"{path.name} is {name}, a format that is not read. Save it as CSV, Parquet or xlsx.")


def tables_in(folder: Path) -> list[Path]:
    files = sorted(filter(_is_table, _files_in(folder)))
    taken = {stem(path) for path in files if not JSON_ENDING.search(path.name)}
    return [path for path in files if not (JSON_ENDING.search(path.name) and stem(path) in taken)]


def stem(path: Path) -> str:
    """The file's name without its extension, which may be double.

    >>> stem(Path("people.csv.gz")), stem(Path("tracking.log-20240131.gz"))
    ('people', 'tracking-20240131')
    """
    if JSON_ENDING.search(path.name):
        return JSON_ENDING.sub(r"\g<rotation>", path.name)
    return next((path.name[: -len(end)] for end in _EXTENSIONS if path.name.lower().endswith(end)), path.name)


def _files_in(folder: Path) -> list[Path]:
    return list(folder.iterdir()) if folder.is_dir() else []


def _tables_among(paths: Iterable[Path]) -> list[Path]:
    """Beside tables of another format, a .json or .log file is a note on their export."""
    tables = sorted(filter(_is_table, paths))
    return [path for path in tables if not JSON_ENDING.search(path.name)] or tables


def _is_table(path: Path) -> bool:
    return _is_visible(path) and stem(path) != path.name


def _is_visible(path: Path) -> bool:
    # Spreadsheet programs and macOS leave hidden companions beside a file.
    return path.is_file() and not path.name.startswith((".", "~$"))
