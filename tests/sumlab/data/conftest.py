import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


@pytest.fixture
def find_release():
    """A function that returns a corpus's directory under SUMLAB_DATA, or skips the test."""

    def find_release(name):
        if not os.environ.get("SUMLAB_DATA"):
            pytest.skip("SUMLAB_DATA does not name a directory of corpora")
        directory = Path(os.environ["SUMLAB_DATA"]) / name
        if not directory.is_dir():
            pytest.skip(f"{directory} is missing")
        return directory

    return find_release


class PageRequestHandler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        path = self.path.partition("?")[0]
        self.server.requests.append(path)
        self.server.user_agent = self.headers["User-Agent"]
        self.body, headers = self.server.pages.get(path, (b"", {"X-Error-Code": "EntryNotFound"}))
        status = 200 if path in self.server.pages else 404
        self.send_response(self.server.error_statuses.pop(0) if self.server.error_statuses else status)
        for name, value in ({"Content-Length": len(self.body)} | headers).items():
            self.send_header(name, value)
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(self.body)

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.do_GET()

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    """A loopback HTTP server. It serves `pages`, a map from path to (body, headers), and lists its `requests`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), PageRequestHandler) as server:
        server.pages, server.requests, server.url = {}, [], f"http://127.0.0.1:{server.server_port}"
        server.error_statuses = []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
