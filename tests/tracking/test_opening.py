"""A store that will not do is refused before any work, with the cause."""

import contextlib
import http.server
import ssl
import subprocess
import threading

import pytest
from faults import TRAIN


@contextlib.contextmanager
def web_server(certificate=None):
    """It answers 404, as MLflow 2 does when it is asked for logged models."""

    class NotFound(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            self.send_error(404)

    with http.server.HTTPServer(("127.0.0.1", 0), NotFound) as server:
        if certificate:
            (context := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(certificate)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"{'https' if certificate else 'http'}://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_server_without_logged_models(monkeypatch, command):
    with web_server() as address:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", address)
        assert "older than MLflow 3" in command(*TRAIN)[1]


def test_an_untrusted_certificate(tmp_path, monkeypatch, command):
    both = tmp_path / "certificate.pem"
    request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=127.0.0.1"]
    subprocess.run([*request, "-keyout", both, "-out", both], check=True, capture_output=True)
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    with web_server(both) as address:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", address)
        assert "certificate is not trusted" in command(*TRAIN)[1]


@pytest.mark.parametrize("registry", ["databricks-uc", "uc:http://127.0.0.1:1"])
def test_unity_catalog(client, monkeypatch, command, registry):
    monkeypatch.setenv("MLFLOW_REGISTRY_URI", registry)
    assert "Unity Catalog, which cannot hold the pool" in command(*TRAIN)[1]
