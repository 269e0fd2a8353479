"""`sumlab push` against a mock Hub on the loopback interface."""

import base64
import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import sumlab
from sumlab.base.files import SHIPPED_DIRECTORY
from tests.sumlab.runs.helpers import LIKELIHOOD_ONLY


class MockHub(BaseHTTPRequestHandler):
    def do_GET(self):
        siblings = [{"rfilename": name} for name in self.server.files]
        self.send_json({"id": "lab/model", "private": self.server.is_private, "siblings": siblings})

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        url = f"http://127.0.0.1:{self.server.server_port}/lab/model"
        if not self.is_authorized:
            self.send_json({})
        elif self.path == "/api/repos/create":
            request = json.loads(body)
            if self.server.is_private is None:
                self.server.is_private = request.get("private") or request.get("visibility") == "private"
            self.send_json({"url": url})
        elif "/preupload/" in self.path:
            files = json.loads(body)["files"]
            self.send_json({"files": [file | {"uploadMode": "regular", "shouldIgnore": False} for file in files]})
        elif "/commit/" in self.path:
            files = [line["value"] for line in map(json.loads, body.splitlines()) if line["key"] == "file"]
            self.server.files |= {file["path"]: base64.b64decode(file["content"]) for file in files}
            self.send_json({"commitUrl": f"{url}/commit/1", "commitOid": "1"})
        else:
            self.send_json({})

    @property
    def is_authorized(self):
        return self.headers["Authorization"] == "Bearer mock-token"

    def send_json(self, value):
        self.send_response(200 if self.is_authorized else 401)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(value).encode())


@pytest.fixture
def hub():
    with HTTPServer(("127.0.0.1", 0), MockHub) as server:
        server.files, server.is_private = {}, None
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_push_is_private_sends_only_the_model_and_replaces_nothing(hub, working_directory):
    def push_run(*options, token="mock-token"):
        environment = {
            "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
            "HF_HOME": str(working_directory / "hub"),
            "HF_TOKEN": token,
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "PYTHONPATH": str(SHIPPED_DIRECTORY),
        }
        command = [sys.executable, "-m", "sumlab", "push", run.path, "lab/model", *options]
        process = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert "Traceback" not in process.stderr
        return process.stderr if process.returncode else process.stdout

    run = sumlab.run(*LIKELIHOOD_ONLY)
    expected = {path.name: path.read_bytes() for path in (run.path / "model").iterdir()}
    (run.path / "model/samples.json").write_text(json.dumps(run.predictions))
    assert "hf auth login" in push_run(token="invalid")
    assert push_run().endswith("/lab/model/commit/1\n")
    assert (hub.is_private, hub.files) == (True, expected)
    assert "pass --overwrite" in push_run()
    hub.is_private = False
    assert "exists and is public" in push_run("--overwrite")
    assert "/commit/1" in push_run("--overwrite", "--public")
