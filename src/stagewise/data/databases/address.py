"""A database as a user names it. Its password is in no text that this gives out."""

import os
import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Self
from urllib.parse import quote

from stagewise.errors import StagewiseError

if TYPE_CHECKING:
    import sqlalchemy

HIDDEN = "***"
_VARIABLE = "env:"
# Also what was meant for a URL, so that no message repeats it as the name of a missing file.
_LIKE_A_URL = re.compile(r"(?is)[\w+:-]{2,}://|[\w+]{2,}:/.*@|sqlite:/|.*\b(password|pwd)=")
_SECRET_OPTION = re.compile(r"(?i)pass|pwd|secret|token|key|credential|odbc|dsn|conninfo")


@dataclass(frozen=True, repr=False)
class Address:
    """
    >>> Address.parse("postgresql://analyst:tiger@localhost/shop#customers")
    postgresql://analyst:***@localhost/shop#customers
    """

    url: "sqlalchemy.URL"
    table: str | None = None
    variable: str | None = field(default=None, compare=False)  # of the environment, if that held the URL
    only_the_present: bool = False  # is asked about, so that a log's distant days may stay where they are

    @classmethod
    def parse(cls, text: str) -> Self:
        import sqlalchemy

        text, table = _split(text)
        if text.startswith(_VARIABLE):
            if not (held := os.environ.get(variable := text.removeprefix(_VARIABLE))):
                named = f" {variable}" if variable.isidentifier() else ""
                raise StagewiseError(f"The environment variable{named} is not set. Put the database's URL in it.")
            own = cls.parse(held.strip().removeprefix(_VARIABLE))
            return replace(own, table=table or own.table, variable=variable)
        try:
            url = sqlalchemy.make_url(re.sub("^postgres://", "postgresql://", text))
        except (sqlalchemy.exc.ArgumentError, ValueError):
            url = None
        if url is None or (url.password and "@" in text.partition(f"{url.username}:")[2].partition("@")[2]):
            raise StagewiseError(
                "A database's URL looks like postgresql://USER:PASSWORD@HOST/NAME or sqlite:///FILE. "
                "Write any @ after the user's name but the host's as %40."
            )
        if url.get_backend_name() == "sqlite" and url.database in (None, "", ":memory:"):
            raise StagewiseError("An SQLite database is a file, as in sqlite:///shop.db.")
        return cls(url, table)

    @property
    def file(self) -> Path | None:
        """Of an SQLite database."""
        is_sqlite = self.url.get_backend_name() == "sqlite"
        return Path((self.url.database or "").removeprefix("file:")) if is_sqlite else None

    @property
    def name(self) -> str:
        return self.table or Path(self.url.database or "").stem or "database"

    @property
    def place(self) -> str:
        """The database, for a message or a record."""
        options = {key: HIDDEN for key in self.url.query if _SECRET_OPTION.search(key)}
        url = self.url.update_query_dict(options)
        return f"sqlite:///{self.file}" if self.file else str(url).replace(quote(HIDDEN), HIDDEN)

    def without_secrets(self, text: str) -> str:
        options = (value for key, value in self.url.normalized_query.items() if _SECRET_OPTION.search(key))
        for secret in filter(None, [self.url.password, *(each for values in options for each in values)]):
            text = text.replace(secret, HIDDEN).replace(quote(secret, safe=""), HIDDEN)
        return text

    def __repr__(self) -> str:
        return (f"{_VARIABLE}{self.variable}" if self.variable else self.place) + f"#{self.table}" * bool(self.table)


Place = Path | Address


def place_of(given: str | os.PathLike[str]) -> Place:
    """A path, a URL, or `env:NAME` for the URL in that variable."""
    text = os.fspath(given)
    is_database = text.startswith(_VARIABLE) or _LIKE_A_URL.match(text)
    return Address.parse(text) if is_database and not os.path.exists(text) else Path(text)  # noqa: PTH110


def _split(text: str) -> tuple[str, str | None]:
    """The URL and the table after it. A password may hold a # too."""
    found = re.fullmatch(r"(?s)(.*)#([^#@/&=]*)", text)
    is_in_an_option = found and _SECRET_OPTION.search(re.split("[?&]", found[1])[-1].rpartition("=")[0])
    return (found[1], found[2] or None) if found and not is_in_an_option else (text, None)
