"""How much is fetched, and through which proxies and certificates."""

import os
import socket
import socketserver
import ssl
import subprocess
import threading
from contextlib import suppress

import pytest

from tests.support.forge import running_forge
from tests.support.home import skill_text, tool
from tests.support.installs import installed
from tests.support.market import Market, tar_of

PACK = tar_of(("a/SKILL.md", skill_text("a")))


@pytest.fixture
def forge(home):
    with running_forge(home / "hub") as forge:
        forge.source = f"{forge.url}/big.git"
        yield forge


def publish(home, count, size=20_000):
    """Fill big.git with skills that do not compress below this size."""
    for number in range(count):
        home.write(
            f"hub/big.git/skills/s{number}/SKILL.md", skill_text(f"s{number}") + os.urandom(size).hex()
        )
    home.commit("hub/big.git")


def test_one_skill_takes_less_than_a_tenth_of_a_clone(home, forge):
    publish(home, 30, size=5000)
    home.git(".", "clone", "--depth=1", forge.source, "clone")
    whole, forge.sent = forge.sent, 0
    home.run("install", forge.source, "s7", "--yes")
    assert forge.sent < whole / 10


def test_nothing_new_transfers_no_pack_and_one_change_only_its_files(home, forge):
    def transfer(*command, code=0):
        forge.sent = forge.packs = 0
        home.run(*command, code=code)
        return forge.packs, forge.sent

    publish(home, 2)  # both together are more than the limit below
    home.run("install", forge.source, "--all", "--yes")
    assert transfer("outdated")[0] == transfer("update")[0] == 0
    home.write("hub/big.git/skills/s1/more.md", "More.")
    home.commit("hub/big.git")
    assert transfer("update", "--yes")[1] < 40_000
    assert transfer("outdated")[0] == transfer("update")[0] == 0


@pytest.mark.parametrize(("has_filters", "protocol"), [(False, None), (True, "version=0")])
def test_a_server_without_filters_or_without_single_files_works(home, forge, has_filters, protocol):
    publish(home, 2, size=10)
    forge.has_filters, forge.protocol = has_filters, protocol
    home.run("install", forge.source, "s1", "--yes")
    home.write("hub/big.git/skills/s1/more.md", "More.")
    home.commit("hub/big.git")
    home.run("update", "--yes")
    assert (home.managed / "s1/more.md").exists()


class SocksRelay(socketserver.BaseRequestHandler):
    """A SOCKS5 proxy that leads every connection to one local server."""

    def handle(self):
        for answer in (b"\5\0", b"\5\0\0\1" + bytes(6)):
            self.request.recv(4096)
            self.request.sendall(answer)
        with socket.create_connection(self.server.destination) as server, suppress(OSError):
            server.sendall(self.request.recv(65536))
            while data := server.recv(65536):
                self.request.sendall(data)


def test_a_socks_proxy_is_used(home, market):
    market.files["/pack.tgz"] = PACK
    url = "http://skills.invalid/pack.tgz"
    with socketserver.TCPServer(("127.0.0.1", 0), SocksRelay) as proxy:
        proxy.destination = market.server_address
        threading.Thread(target=proxy.handle_request, daemon=True).start()
        home.run("install", url, "--yes", env={"ALL_PROXY": f"socks5h://127.0.0.1:{proxy.server_address[1]}"})
    assert installed(home) == ["a"]


@pytest.mark.slow
def test_a_broken_socks_proxy_is_explained(home, market):
    url = "http://skills.invalid/pack.tgz"
    for broken in (market.url.replace("http", "socks5"), market.url.replace("http", "socks4")):
        said = home.run("install", url, "--timeout", "1s", env={"ALL_PROXY": broken}, code=1).stderr
        assert said.startswith("fetch-failed")


def test_a_certificate_that_git_or_the_system_trusts_works_for_downloads(home):
    certificate, key = home / "ca.pem", home / "key.pem"
    options = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    command = [
        tool("openssl"),
        "req",
        "-x509",
        "-nodes",
        *options.split(),
        "-keyout",
        key,
        "-out",
        certificate,
    ]
    subprocess.run(command, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with Market() as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        server.files["/pack.tgz"] = tar_of(*((f"{name}/SKILL.md", skill_text(name)) for name in "abc"))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"{server.url.replace('http', 'https')}/pack.tgz"
        assert "certificate" in home.run("install", url, "a", "--yes", code=1).stderr
        home.run("install", url, "a", "--yes", env={"GIT_SSL_CAINFO": str(certificate)})
        home.run("install", url, "b", "--yes", env={"SSL_CERT_FILE": str(certificate)})
        home.git(".", "config", "--global", "http.sslCAInfo", "~/ca.pem")
        home.run("install", url, "c", "--yes")
        server.shutdown()
    assert installed(home) == ["a", "b", "c"]


def install_and_update(home, source, first):
    """Install from a branch and from an old commit, and follow a change."""
    home.run("install", source, "a", "--yes", "--timeout", "20s")
    home.write("hub/small.git/a/more.md", "More.")
    home.commit("hub/small.git")
    home.run("update", "--yes", "--timeout", "20s")
    home.run("install", source, "b", "--ref", first[:12], "--yes", "--timeout", "20s")
    assert (installed(home), (home.managed / "a/more.md").exists()) == (["a", "b"], True)


@pytest.mark.parametrize(
    ("ids", "is_dumb", "settings"),
    [
        ("sha1", False, {"safe.bareRepository": "explicit", "init.defaultObjectFormat": "sha256"}),
        ("sha256", False, {}),
        ("sha1", True, {}),
        ("sha256", True, {}),
    ],
)
def test_any_kind_of_ids_and_of_server_works_with_the_defaults_of_git_3(home, ids, is_dumb, settings):
    home.git("hub/small.git", "init", f"--object-format={ids}")
    for name in "ab":
        home.skill(f"hub/small.git/{name}")
    first = home.commit("hub/small.git")
    for key, value in settings.items():
        home.git(".", "config", "--global", key, value)
    if settings:
        home.env["GIT_DEFAULT_HASH"] = "sha256"  # the same, for a git that lacks that setting
    home.env["LANGUAGE"] = "zh_CN"
    with running_forge(home / "hub") as forge:
        forge.is_dumb = is_dumb
        install_and_update(home, f"{forge.url}/small.git", first)


@pytest.mark.parametrize("version", ["2.27.0", "2.28.1", None])
def test_a_git_that_is_too_old_or_missing_is_named_with_the_oldest_that_works(home, version):
    """A script stands in for the old git. It only tells its version."""
    stand_in = home.program("git", f'case "$*" in *version) echo git version {version};; *) exit 129;; esac')
    if version is None:
        stand_in.unlink()
    said = home.run("install", f"file://{home.path}/a.git", "--yes", code=1).stderr
    assert "needs git 2.29 or later" in said
    assert (version or "git cannot be run") in said
