"""A program in the private network reaches our socket, and nothing else."""

import socket
import subprocess
import sys

from skilld.base import processes
from skilld.base.private_network import loopback_network
from tests.support.home import is_alive, tool, user_namespace, wait_for


def connects(network, listener):
    script = f"import socket; socket.create_connection({listener.getsockname()})"
    return (
        subprocess.run([*network.prefix, sys.executable, "-c", script], capture_output=True).returncode == 0
    )


def test_a_program_reaches_the_listener_and_no_other_server_of_this_machine():
    user_namespace()
    with loopback_network() as network, socket.create_server(("127.0.0.1", 0)) as other:
        assert network.is_private
        assert connects(network, network.listener)
        assert not connects(network, other)


def test_where_namespaces_are_forbidden_the_machines_loopback_is_used(home, monkeypatch):
    home.program("unshare", "echo 'Operation not permitted' >&2; exit 1")
    home.program("nsenter", "exit 1")
    monkeypatch.setenv("PATH", str(home.bin))
    with loopback_network() as network:
        assert not network.is_private
        assert connects(network, network.listener)


def test_only_the_processes_of_the_scratch_home_are_ended(tmp_path):
    def start(home):
        return subprocess.Popen([tool("sleep"), "600"], env={"HOME": home}, start_new_session=True)

    with start(f"{tmp_path}/scratch") as left_over, start(f"{tmp_path}/scratch2") as other:
        processes.end_those_in_home(f"{tmp_path}/scratch")
        wait_for(lambda: left_over.poll() is not None)
        assert is_alive(other.pid)
        other.kill()
