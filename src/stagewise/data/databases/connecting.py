"""Connections, and their faults in a user's words."""

import importlib.util
import re
from collections.abc import Iterator
from contextlib import contextmanager

import sqlalchemy as sa

from stagewise.data.databases.address import Address
from stagewise.errors import StagewiseError, did_you_mean

_READ_ONLY = {
    "postgresql": "SET TRANSACTION READ ONLY",
    "mysql": "SET SESSION TRANSACTION READ ONLY",
    "mariadb": "SET SESSION TRANSACTION READ ONLY",
    "oracle": "SET TRANSACTION READ ONLY",
}
_PACKAGE_OF_DRIVER = {
    "psycopg": '"psycopg[binary]"',
    "psycopg2": "psycopg2-binary",
    "mysqldb": "mysqlclient",
    "mysqlconnector": "mysql-connector-python",
    "mariadbconnector": "mariadb",
}


@contextmanager
def reading(address: Address, what: str = "the tables") -> Iterator[sa.Connection]:
    """A connection that cannot write where the database can promise that, and whose work is never committed."""
    url = _with_driver(address.url)
    if file := address.file:
        if not file.is_file():
            hint = did_you_mean(file.name, (each.name for each in file.parent.glob("*")))
            raise StagewiseError(f"There is no file {file.absolute()}.{hint} A full path follows four slashes.")
        url = url.set(database=file.resolve().as_uri()).update_query_dict({"mode": "ro", "uri": "true"})
    with _explained(address, f"read {what} in"), _engine(url).connect() as connection:
        if statement := _READ_ONLY.get(connection.dialect.name):
            connection.exec_driver_sql(statement)
        yield connection


@contextmanager
def writing(address: Address, what: str) -> Iterator[sa.Connection]:
    """One transaction, which is committed if the block ends without an error."""
    with _explained(address, f"write {what} to"), _engine(_with_driver(address.url)).begin() as connection:
        if address.file:  # by itself, Python's driver would leave CREATE and DROP outside of it
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        yield connection


def _with_driver(url: sa.URL) -> sa.URL:
    """Either of PostgreSQL's usual drivers will do, and SQLAlchemy's default depends on its version."""
    if url.drivername != "postgresql":
        return url
    return url.set(drivername=f"postgresql+{'psycopg' if importlib.util.find_spec('psycopg') else 'psycopg2'}")


def _engine(url: sa.URL) -> sa.Engine:
    try:
        return sa.create_engine(url, poolclass=sa.NullPool, hide_parameters=True)
    except sa.exc.NoSuchModuleError:
        raise StagewiseError(
            f"SQLAlchemy knows no database {url.drivername!r}. Start the URL with postgresql, mysql, mariadb, mssql, "
            "oracle or sqlite, or install the SQLAlchemy dialect of your database."
        ) from None
    except ImportError:
        package = _PACKAGE_OF_DRIVER.get(driver := url.get_driver_name(), driver)
        raise StagewiseError(f"The driver for {url.get_backend_name()} is missing: pip install {package}") from None


@contextmanager
def _explained(address: Address, attempt: str) -> Iterator[None]:
    try:
        yield
    except StagewiseError:
        raise
    except (sa.exc.SQLAlchemyError, ValueError, TypeError, OverflowError) as error:  # drivers raise the last three too
        own = getattr(error, "orig", None) or error
        cause = str(own.args[1] if len(own.args) == 2 else own).strip().partition("\n")[0]  # some give a code first
        if isinstance(error, sa.exc.DataError | sa.exc.IntegrityError) or "decode" in cause:
            cause = re.sub(r"""["'].*""", "...", cause)  # what it quotes is a person's value
        raise StagewiseError(f"Cannot {attempt} {address.place}: {address.without_secrets(cause)}") from None
