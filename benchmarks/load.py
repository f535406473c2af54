"""Loads a real `mlflow models serve` on loopback with good and malformed requests, and checks every answer.

    python benchmarks/load.py [REQUESTS]

It trains a small stack on simulated customers in a temporary folder, and ends with an error if a check fails.
"""

import collections
import contextlib
import http.client
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"

from support import customers, fit, free_port, running

from stagewise.workflows.predict import ListOptions, predict

CLIENTS = 16
MOST_SECONDS = 600
MOST_GROWTH_MB = 20
JSON, CSV = "application/json", "text/csv"


@dataclass(frozen=True)
class Request:
    kind: str
    body: str | bytes
    content_type: str = JSON
    risks: list[float] | None = None  # None if it is malformed
    names: str = ""  # what its refusal must mention


def records(*rows: object, **more: object) -> str:
    return json.dumps({"dataframe_records": rows, **more})


def malformed(row: dict) -> list[Request]:
    whole, header = records(row), ",".join(row)
    return [
        Request("missing column", records({k: v for k, v in row.items() if k != "visits"}), names="visits"),
        Request("misspelt column", whole.replace('"plan"', '"pln"'), names="plan"),
        Request("no known column", records({"other": 1}), names="age"),
        Request("word for a number", records(row | {"age": "thirty"}), names="age"),
        Request("word for a date", records(row, row | {"joined": "last spring"}), names="joined"),
        Request("list for a number", records(row | {"age": [1, 2]}), names="age"),
        Request("object for a number", records(row | {"visits": {"a": 1}}), names="visits"),
        Request("object for a category", records(row | {"plan": {"a": 1}}), names="plan"),
        Request("list for a date", records(row | {"joined": [2023, 5, 1]}), names="joined"),
        Request("list for an id", records(row | {"customer_id": [1, 2]}), names="customer_id"),
        Request("list beside a number", records(row, row | {"age": [1]}), names="age"),
        Request("bytes that are no text", b"\xff\xfe\x00\x81"),
        Request("list for params", records(row, params=[1])),
        Request("too many reasons", records(row, params={"reasons": 99}), names="reasons"),
        Request("word for reasons", records(row, params={"reasons": "all"}), names="reasons"),
        Request("word for a day", records(row, params={"as_of": "soon"}), names="soon"),
        Request("cut-off JSON", whole[:-9]),
        Request("empty body", ""),
        Request("JSON of another shape", json.dumps([row])),
        Request("unknown envelope", json.dumps({"rows": [row]})),
        Request("numbers for rows", records(1, 2)),
        Request("ragged rows", json.dumps({"dataframe_split": {"columns": list(row), "data": [[1]]}})),
        Request("CSV without a column", "age,plan\n30,basic\n", CSV, names="visits"),
        Request("CSV with an open quote", f'{header}\n1,"30,2,basic,true,2023-05-01\n', CSV),
        Request("empty CSV", "", CSV),
        Request("wrong content type", whole, "text/plain"),
    ]


def requests(count: int) -> list[Request]:
    trained, people = fit(customers(2_000)), customers(500, seed=1).drop(columns="left")
    risks = predict(trained.scorer, people, ListOptions()).table["risk"].to_list()
    rows, chance, made = json.loads(people.to_json(orient="records")), random.Random(0), []
    for number in range(count):
        start = chance.randrange(len(rows))
        part = slice(start, start + chance.choice([1, 1, 1, 5, 20]))
        if number % 10 == 0:
            kinds = malformed(rows[start])
            made.append(kinds[number // 10 % len(kinds)])
        elif number % 10 == 1:
            made.append(Request("good CSV", people[part].to_csv(index=False), CSV, risks[part]))
        else:
            made.append(Request("good JSON", records(*rows[part]), JSON, risks[part]))
    return made


def verdict(request: Request, port: int) -> str:
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        connection.request("POST", "/invocations", request.body, {"Content-Type": request.content_type})
        answer = connection.getresponse()
        status, text = answer.status, answer.read().decode()
    if request.risks is None and status in (400, 415):
        # Before "Error:" MLflow echoes the request, which names every column.
        return f"ok {status}" if request.names in text.rpartition("Error:")[2] else f"{status} without the name"
    if request.risks is not None and status == 200:
        pairs = zip(json.loads(text)["predictions"], request.risks, strict=True)
        return "ok 200" if all(abs(row["risk"] - risk) < 1e-6 for row, risk in pairs) else "wrong risk"
    return f"unexpected {status}"


def megabytes(server: psutil.Process) -> int:
    return sum(each.memory_info().rss for each in [server, *server.children(recursive=True)]) >> 20


def main(count: int) -> None:
    to_send, port = requests(count), free_port()
    command = ["mlflow", "models", "serve", "-m", "models:/churn@champion", "--env-manager", "local", "-p", port]
    verdicts, memory, quiet = collections.Counter(), [], {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with running(command, f"http://127.0.0.1:{port}/ping", **quiet) as server, ThreadPoolExecutor(CLIENTS) as clients:
        started = time.time()
        answers = clients.map(lambda request: verdict(request, port), to_send, timeout=MOST_SECONDS)
        for number, (request, answer) in enumerate(zip(to_send, answers, strict=True), start=1):
            verdicts[request.kind, answer] += 1
            if number % (count // 10) == 0:
                memory.append(megabytes(server))
        seconds = time.time() - started
    for (kind, answer), times in sorted(verdicts.items()):
        print(f"{times:6,}  {kind}: {answer}")
    print(f"{count:,} requests from {CLIENTS} clients in {seconds:.0f} s. Server's MB after each tenth: {memory}")
    if not all(answer.startswith("ok") for _, answer in verdicts) or memory[-1] - memory[1] > MOST_GROWTH_MB:
        sys.exit("Failed.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        os.environ["MLFLOW_TRACKING_URI"] = f"sqlite:///{folder}/mlflow.db"
        main(int(sys.argv[1]) if sys.argv[1:] else 10_000)
