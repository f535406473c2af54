"""The parameters of `mlflow run`, which MLflow records and resolves before the command starts."""

import re
import shlex

import sqlalchemy as sa
from mlflow.artifacts import download_artifacts

from stagewise.data.databases.address import HIDDEN, Address, place_of
from stagewise.errors import StagewiseError
from stagewise.tracking.database import wipe_free_space
from stagewise.tracking.opening import opened_store
from stagewise.tracking.runs import run_of_project

_ARTIFACT_STORE = re.compile(
    r"(file|s3|gs|r2|b2|wasbs|abfss|dbfs|s?ftp|hdfs|viewfs|https?|runs|models|mlflow-artifacts):/"
)
_PARAMS = sa.table("params", sa.column("run_uuid"), sa.column("key"), sa.column("value"))


def downloaded(arguments: list[str]) -> list[str]:
    """What MLflow does for a parameter of the type `path`, which a database's URL cannot have."""

    def local(argument: str) -> str:
        option = "--data=" if argument.startswith("--data=") else ""
        if not ((option or arguments[0] == "init") and _ARTIFACT_STORE.match(uri := argument.removeprefix(option))):
            return argument
        with opened_store():
            return option + download_artifacts(uri)

    return list(map(local, arguments))


def erase_passwords(run_id: str, arguments: list[str]) -> None:
    """MLflow has no call that changes a parameter, so it is changed in the store's database, if that is in reach."""
    values = (re.sub(r"^--[\w-]+=", "", each) for each in arguments)
    if not (secret := {shlex.quote(value): shown for value in values if (shown := _if_secret(value))}):  # as recorded
        return
    with opened_store() as store:
        recorded = store.client.get_run(run_id).data.params
        if not (erased := {key: secret[value] for key, value in recorded.items() if value in secret}):
            return
        if not re.match("sqlite|postgresql|mysql|mssql", store.uri):
            problem = (
                f"`mlflow run` has recorded a password in -P {next(iter(erased))}, and this store does not let it be "
                f"taken out. The run is deleted; to erase it, run `mlflow gc --run-ids {run_id}` on the server. "
                "Put the URL in an environment variable, and give env:NAME in its place."
            )
            if run := run_of_project(store):
                run.fail(problem)
            store.client.delete_run(run_id)
            raise StagewiseError(problem)
        with sa.create_engine(store.uri, poolclass=sa.NullPool).begin() as connection:
            for key, shown in erased.items():
                connection.execute(_PARAMS.update().filter_by(run_uuid=run_id, key=key).values(value=shown))
        wipe_free_space(store.uri)


def _if_secret(text: str) -> str | None:
    """A URL that holds a secret, as it may be shown."""
    if _ARTIFACT_STORE.match(text) or text.startswith("env:"):
        return None
    try:
        place = place_of(text)
    except StagewiseError:  # there is no telling where its password is
        return HIDDEN
    return str(place) if isinstance(place, Address) and HIDDEN in str(place) else None
