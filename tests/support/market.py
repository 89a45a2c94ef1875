"""A local Memoh Supermarket that answers as its source does, in either API, and can stall and fail."""

import hashlib
import io
import json
import tarfile
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

from tests.support.home import skill_text


def tar_of(*members):
    """Each member is a name, its content, and optionally attributes of its header."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, content, *attributes in members:
            header = tarfile.TarInfo(name)
            header.size = len(content)
            for key, value in (attributes[0] if attributes else {}).items():
                setattr(header, key, value)
            archive.addfile(header, io.BytesIO(content.encode() if isinstance(content, str) else content))
    return buffer.getvalue()


class Market(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.skills = {}
        self.files = {}  # other paths
        self.fault = None
        self.has_registries = False  # the later API
        self.requests = []
        self.closing = threading.Event()

    def offer(self, name, description="Does a thing.", tags=None, more=None):
        files = {"SKILL.md": skill_text(name, description), **(more or {})}
        record = {
            "id": name,
            "name": name,
            "description": description,
            "metadata": {"tags": tags},
            "files": list(files),
        }
        self.skills[name] = record, files

    def _registry_record(self, name):
        record, files = self.skills[name]
        archive = tar_of(*files.items())
        digest = hashlib.sha256(archive).hexdigest()
        self.files[f"/api/artifacts/skill/{digest}"] = tar_of() if self.fault == "other archive" else archive
        ids = {"registry_id": "main", "package_id": "kit", "skill_id": name}
        texts = {"name": name, "description": record["description"], "tags": record["metadata"]["tags"] or []}
        return {**ids, **texts, "files": list(files), "artifact": {"digest": digest}}

    def answer(self, path, query):
        if path == "/api/skills":
            word, page, limit = (
                query.get("q", "").lower(),
                int(query.get("page", 1)),
                min(20, int(query.get("limit", 20))),
            )
            records = [record for record, _ in self.skills.values()]
            rows = [
                r
                for r in records
                if any(
                    word in t.lower() for t in (r["name"], r["description"], *(r["metadata"]["tags"] or ()))
                )
            ]
            if self.has_registries:
                rows = [self._registry_record(row["id"]) for row in rows]
            start = 0 if self.fault == "one page" else (page - 1) * limit
            return json.dumps(
                {"total": len(rows), "page": page, "limit": limit, "data": rows[start : start + limit]}
            ).encode()
        if self.has_registries:
            name = path.removeprefix("/api/registries/main/packages/kit/skills/")
            return (
                json.dumps(self._registry_record(name)).encode()
                if name in self.skills
                else self.files.get(path)
            )
        name, _, action = path.removeprefix("/api/skills/").partition("/")
        if name not in self.skills:
            return self.files.get(path)
        record, files = self.skills[name]
        members = ((f"{name}/{file}"[:100], content) for file, content in files.items())
        return tar_of(*members) if action else json.dumps(record).encode()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url, fault = urlsplit(self.path), self.server.fault
        self.server.requests.append(self.path)
        body = (
            b"<html>"
            if fault == "html"
            else self.server.answer(unquote(url.path), dict(parse_qsl(url.query)))
        )
        if fault == "stall":
            self.server.closing.wait()
            return
        if body is None or fault == "500":
            self.send_error(500 if fault == "500" else 404)
            return
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[:20] if fault == "cut" and "download" in url.path else body)

    def log_message(self, *_):
        pass


@contextmanager
def running_market():
    with Market() as market:
        threading.Thread(target=market.serve_forever, args=(0.01,), daemon=True).start()
        yield market
        market.closing.set()
        market.shutdown()
