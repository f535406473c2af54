"""Real databases for the tests: filling one, looking into it, and a PostgreSQL of our own."""

import contextlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pandas as pd
import sqlalchemy as sa
from support import free_port

PASSWORD = "s3cret/t!ger"


@contextlib.contextmanager
def connected(url):
    with sa.create_engine(url, poolclass=sa.NullPool).begin() as connection:
        yield connection


def filled(url, tables):
    """The URL of a database that holds these frames of Polars."""
    with connected(url) as connection:
        for name, table in tables.items():
            frame = table.to_pandas(use_pyarrow_extension_array=True)
            frame.to_sql(name, connection, index=False, if_exists="replace")
    return url


def execute(url, *statements):
    with connected(url) as connection:
        for statement in statements:
            connection.exec_driver_sql(statement)


def contents(url):
    with connected(url) as connection:
        tables = sa.inspect(connection).get_table_names()
        return {name: pd.read_sql_table(name, connection).astype(str).to_dict("list") for name in tables}


@contextlib.contextmanager
def postgresql(user="mlflow", password=None):
    """On loopback. Debian keeps its programs off the PATH, and it refuses to run as root."""
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl")) or [shutil.which("pg_ctl")]
    assert found[-1], "PostgreSQL's server programs are not installed"
    owner, port = "nobody" if os.geteuid() == 0 else None, free_port()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "password").write_text(password or "")
        if owner:
            shutil.chown(folder, owner)

        def control(*arguments):
            command = [found[-1], "--silent", "--pgdata", f"{folder}/data", *arguments]
            subprocess.run(command, user=owner, cwd=folder, check=True)

        login = "--auth=scram-sha-256 --pwfile=password" if password else "--auth=trust"
        control("init", "-o", f"--username={user} {login} --encoding=UTF8 --no-sync")
        control("start", "--log", "log", "-o", f"-h 127.0.0.1 -p {port} -k {folder}")
        try:
            yield sa.URL.create("postgresql+psycopg2", user, password, "127.0.0.1", port, "postgres").render_as_string(
                False
            )
        finally:
            control("stop", "--mode", "immediate")
