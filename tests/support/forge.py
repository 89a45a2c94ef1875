"""Serves git repositories over HTTP with git's own backend, and counts what it sends."""

import os
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Forge(ThreadingHTTPServer):
    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.folder = folder
        self.has_filters = True
        self.is_dumb = False  # it only hands out the repository's files
        self.protocol = None  # the client's, unless one is forced
        self.sent = self.packs = 0


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        forge = self.server
        path, _, query = self.path.partition("?")
        if forge.is_dumb:
            query = ""
        environment = {
            "PATH": "/usr/bin:/bin:" + os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(forge.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": forge.protocol or self.headers.get("Git-Protocol", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
        }
        request = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        command = ["git", "-c", f"uploadpack.allowFilter={forge.has_filters}", "http-backend"]
        answer = subprocess.run(command, env=environment, input=request, capture_output=True).stdout
        head, _, body = answer.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().split("\r\n"))
        forge.sent += len(body)
        forge.packs += b"PACK" in body
        self.send_response(int(headers.pop("Status", "200")[:3]))
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def do_POST(self):
        self.do_GET()

    def log_message(self, *_):
        pass


@contextmanager
def running_forge(folder):
    with Forge(folder) as forge:
        threading.Thread(target=forge.serve_forever, args=(0.01,), daemon=True).start()
        yield forge
        forge.shutdown()
